package mpi

import "github.com/mica-mpi/mica/internal/typesig"

// viewMismatch returns nil unless b's type has other elements than its slice.
func viewMismatch(b Buffer) *string { return typesig.ContentOf(b.Type()).Mismatch }

// checkView warns of a viewMismatch, once on this rank for each pair of types. It is
// no error, since a program may mean to reinterpret the bytes.
func (c *Comm) checkView(b Buffer) {
	if text := viewMismatch(b); text != nil {
		c.session.warnOnce(*text)
	}
}

func (s *Session) warnOnce(text string) {
	if _, warned := s.warnings.LoadOrStore(text, true); !warned {
		s.rank.Logger.Warn(text)
	}
}
