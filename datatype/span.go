package datatype

// A Span is a range of a Buffer's packed bytes. It may start and end within an
// element. What lies outside the Buffer is never touched.
type Span struct {
	Buffer        Buffer
	Offset, Bytes int
}

// Span returns all of b's packed bytes.
func (b Buffer) Span() Span { return Span{b, 0, b.Len()} }

// Slice returns the part of s that starts offset bytes into it and is that many
// bytes long, clipped to s.
func (s Span) Slice(offset, bytes int) Span {
	if offset < 0 || offset > s.Bytes {
		return Span{s.Buffer, s.Offset, 0}
	}
	return Span{s.Buffer, s.Offset + offset, max(0, min(bytes, s.Bytes-offset))}
}

// Contiguous returns the memory of s, if its Buffer is contiguous.
func (s Span) Contiguous() ([]byte, bool) {
	memory, ok := s.Buffer.Contiguous()
	if uint(s.Offset) > uint(len(memory)) {
		return nil, ok
	}
	memory = memory[s.Offset:]
	return memory[:max(0, min(s.Bytes, len(memory)))], ok
}

// inside returns how many bytes of s lie in its Buffer.
func (s Span) inside() int {
	if s.Offset < 0 {
		return 0
	}
	return min(s.Bytes, s.Buffer.Len()-s.Offset)
}

// Copy copies the packed bytes of src to dst, as many as the shorter has. The two
// may differ in layout. They may overlap only if both are contiguous, or if they
// are the same bytes of the same Buffer, when nothing is done.
func Copy(dst, src Span) {
	n := min(dst.inside(), src.inside())
	if n <= 0 {
		return
	}
	to, toContiguous := dst.Buffer.Contiguous()
	from, fromContiguous := src.Buffer.Contiguous()
	switch {
	case toContiguous && fromContiguous:
		if &to[dst.Offset] != &from[src.Offset] {
			copy(to[dst.Offset:][:n], from[src.Offset:])
		}
	case toContiguous:
		src.Buffer.PackAt(to[dst.Offset:][:n], src.Offset)
	case fromContiguous:
		dst.Buffer.UnpackAt(from[src.Offset:][:n], dst.Offset)
	case dst.Offset != src.Offset || !dst.Buffer.Same(src.Buffer):
		copyStaged(dst, src, n)
	}
}

// copyStaged is apart from Copy so that only it pays for the large stack frame.
//
//go:noinline
func copyStaged(dst, src Span, bytes int) {
	var stage [4096]byte
	for done := 0; done < bytes; {
		piece := stage[:min(len(stage), bytes-done)]
		src.Buffer.PackAt(piece, src.Offset+done)
		dst.Buffer.UnpackAt(piece, dst.Offset+done)
		done += len(piece)
	}
}
