// Package plugin adds components to any Mica program that imports it:
//
//	import _ "example.com/plugin"
//
// They are coll/relay, an allreduce; coll/twostep, one made of other collectives;
// coll/trace, a timeline of every collective;
// btl/unix, a transport over Unix sockets; and boot/dir, for the launcher cmd/dirrun.
// All use only Mica's public packages.
package plugin

import (
	_ "example.com/plugin/dirjob"   // boot/dir
	_ "example.com/plugin/relay"    // coll/relay
	_ "example.com/plugin/trace"    // coll/trace
	_ "example.com/plugin/twostep"  // coll/twostep
	_ "example.com/plugin/unixsock" // btl/unix
)
