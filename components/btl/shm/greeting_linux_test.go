package shm

import (
	"bytes"
	"testing"
)

func FuzzGreeting(f *testing.F) {
	secret := []byte("the job's secret")
	const to = 3
	genuine := greeting(secret, 1, to)
	for _, seed := range [][]byte{nil, genuine, genuine[:4], append(genuine, 0), greeting(secret, to, 1), greeting(nil, 1, to)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, packet []byte) {
		from, err := checkGreeting(secret, packet, to)
		if want := bytes.Equal(packet, genuine); want != (err == nil) || want && from != 1 || !want && from != noPeer {
			t.Fatalf("%x gave rank %d, %v", packet, from, err)
		}
	})
}
