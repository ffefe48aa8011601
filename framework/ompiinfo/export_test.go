package ompiinfo

// Run is Main without the process, and with further frameworks.
var Run = run
