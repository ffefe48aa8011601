package address_test

import (
	"testing"

	"github.com/mica-mpi/mica/internal/diagnose/metrics/address"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"9400": "127.0.0.1:9402", " node7:80 ": "node7:82", "[::1]:9400": "[::1]:9402", ":9400": ":9402", "65533": "127.0.0.1:65535",
		"65534": "refused", "0": "refused", "65536": "refused", "-1": "refused", "node7": "refused", "node7:": "refused",
		"::1:9400": "refused", "http://node7:9400": "refused",
	} {
		a, err := address.Parse(text)
		if err == nil {
			a, err = a.Of(2)
		}
		got := a.String()
		if err != nil {
			got = "refused"
		}
		if got != want {
			t.Errorf("%q gives local rank 2 %s (%v), want %s", text, got, err, want)
		}
	}
	if a, err := address.Parse(" "); a.On() || err != nil {
		t.Errorf("a blank gives %v and %v, want off", a, err)
	}
}
