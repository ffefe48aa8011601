package metrics

import (
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/match"
	"github.com/mica-mpi/mica/internal/peer"
)

// Reading is a rank's state at one moment.
type Reading struct {
	match.Stats
	// Traffic is by the name of the btl.
	Traffic           map[string]peer.Traffic
	ActiveCollectives int
	Waited            time.Duration
}

// Collector collects the Families of one rank.
type Collector struct {
	Calls       *calls.Counts
	Collectives *Collectives
	Windows     *Windows
	// Read may be called from any goroutine.
	Read func() Reading
	Host string
	Node int
}

// Hostname returns this host's name as a label may hold it, or "" if it has none.
func Hostname() string {
	name, _ := os.Hostname()
	return strings.ToValidUTF8(name, "?")
}

// Describe implements prometheus.Collector.
func (Collector) Describe(out chan<- *prometheus.Desc) {
	for _, f := range Families {
		out <- f.desc
	}
}

// Collect implements prometheus.Collector.
func (c Collector) Collect(out chan<- prometheus.Metric) {
	out <- rankInfo.sample(1, c.Host, strconv.Itoa(c.Node))
	for id := range calls.ID(calls.Count()) {
		out <- callsTotal.sample(float64(c.Calls[id].Load()), id.Label())
	}
	c.Collectives.collect(out)
	c.Windows.collect(out)

	now := c.Read()
	for btl, t := range now.Traffic {
		out <- btlMessages.sample(float64(t.MessagesSent), btl, "sent")
		out <- btlMessages.sample(float64(t.MessagesReceived), btl, "received")
		out <- btlBytes.sample(float64(t.BytesSent), btl, "sent")
		out <- btlBytes.sample(float64(t.BytesReceived), btl, "received")
	}
	out <- queueDepth.sample(float64(now.Posted), "posted")
	out <- queueDepth.sample(float64(now.Unexpected), "unexpected")
	out <- queueDepth.sample(float64(now.Backlog), "backlog")
	out <- outstandingRequests.sample(float64(now.UserPending), "point_to_point")
	out <- outstandingRequests.sample(float64(now.ActiveCollectives), "collective")
	out <- unexpectedMessages.sample(float64(now.UnexpectedTotal))
	out <- earlyReadySends.sample(float64(now.EarlyReadySends))
	out <- waitSeconds.sample(now.Waited.Seconds())
}
