package comm

import (
	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/internal/typesig"
	"github.com/mica-mpi/mica/params"
)

// signatures sum up what all ranks must have passed alike. Every message carries one,
// so that a mismatched call is an error and not wrong data.
type signatures struct {
	sent, expected typesig.Signature
	labelling      Labelling
}

// Labelling is which of a call's messages carry which label.
type Labelling uint8

// The labellings.
const (
	// ByCall gives every message the call's label.
	ByCall Labelling = iota
	// AcrossGroups gives it only to those between the groups of an intercommunicator,
	// since those within a group may hold the data of either.
	AcrossGroups
	// ByBuffer gives each message the label of its own buffer.
	ByBuffer
)

// Labels says what a call sends and what it expects.
type Labels struct {
	Sent, Expected typesig.Label
	Labelling      Labelling
}

// hashMultiplier is 2⁶⁴ over the golden ratio, which carries every bit into the high ones.
const hashMultiplier = 0x9e3779b97f4a7c15

// Sign sets the call's signatures, with one label for all its messages.
func (c *Call) Sign(operation uint8, root, bytes int, label typesig.Label) {
	shared := uint64(bytes)<<8 | uint64(operation)
	if len(c.Comm.Remote) == 0 {
		shared ^= uint64(root) << 44
	}
	s := typesig.CallSignature(shared*hashMultiplier, label)
	c.sent, c.expected, c.labelling = s, s, ByCall
}

// SignParams adds a persistent request's own parameters to the signatures. Its children
// have them through their parent's.
func (c *Call) SignParams() {
	own := typesig.CallSignature(c.Comm.InfoDigest(c.Params)*hashMultiplier, 0)
	c.sent, c.expected = c.sent^own, c.expected^own
}

// InfoDigest stands for what a request's Info has changed in c's parameters to give values.
func (c *Comm) InfoDigest(values *params.Values) uint64 {
	return values.Digest("coll") - c.Params.Digest("coll")
}

// SentLabel returns the label of what the call sends.
func (c *Call) SentLabel() typesig.Label { return c.sent.Label() }

// SignChild is Sign for a child, whose ranks must agree on its parent too. reduces is 0
// if it only moves data, which is then its parent's, perhaps as plain bytes.
func (c *Call) SignChild(operation uint8, root, bytes int, reduces typesig.Label) {
	labels := c.parent.Labels()
	if reduces != 0 {
		label := reduces.OfPart(labels.Sent)
		labels = Labels{Sent: label, Expected: label}
	}
	c.Sign(operation, root, bytes, 0)
	c.sent = typesig.CallSignature(mix(mix(0, uint64(c.parent.sent.WithLabel(0))), uint64(c.sent)), 0).InFamily(c.parent.sent)
	c.SetLabels(labels)
}

// SetLabels replaces the label that Sign was given.
func (c *Call) SetLabels(l Labels) {
	c.sent, c.expected, c.labelling = c.sent.WithLabel(l.Sent), c.sent.WithLabel(l.Expected), l.Labelling
}

// Labels returns the call's labels.
func (c *Call) Labels() Labels { return Labels{c.sent.Label(), c.expected.Label(), c.labelling} }

// CheckLabel compares what a peer sent, by other means than a message, with what the
// call expects.
func (c *Call) CheckLabel(peer int, sent typesig.Label) error {
	return c.Comm.Matcher.CheckLabel(c.Comm.WorldRank(peer), sent, c.expected.Label())
}

// relabel returns the signature of one message of a call that is not labelled ByCall.
func (c *Call) relabel(s typesig.Signature, peer int, data datatype.Buffer) typesig.Signature {
	switch {
	case c.labelling == ByBuffer:
		return s.WithLabel(typesig.Moved(typesig.ContentOf(data.Type()).Kind))
	case peer < len(c.Comm.Local):
		return s.WithLabel(0)
	}
	return s
}
