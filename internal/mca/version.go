package mca

// Version is the release of Mica, without a leading "v".
const Version = "1.1.0"
