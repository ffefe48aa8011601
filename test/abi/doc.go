// Package abi tests the C library as `make install-abi` installs it. Its tests have the tag abi.
package abi
