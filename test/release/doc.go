// Package release tests the module as a whole: which way its imports point, and
// that it installs from outside its checkout.
package release
