package metrics

import (
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Serve answers GET /metrics and GET /targets at address until End, and adds this rank to targets.
func (e *Exporter) Serve(address string, targets *Targets, logger *slog.Logger) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	if err := targets.publish(addrPort(listener.Addr())); err != nil {
		return errors.Join(err, listener.Close())
	}
	errorLog := slog.NewLogLogger(logger.Handler(), slog.LevelWarn)
	routes := http.NewServeMux()
	// One component's faulty collector should not hide the rest.
	routes.Handle("GET /metrics", promhttp.HandlerFor(e.own, promhttp.HandlerOpts{ErrorLog: errorLog, ErrorHandling: promhttp.ContinueOnError}))
	routes.Handle("GET /targets", targets)
	server := &http.Server{Handler: routes, ErrorLog: errorLog, ReadTimeout: time.Minute, WriteTimeout: time.Minute}

	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			logger.Warn("metrics are no longer served", "address", address, "reason", err)
		}
	}()
	e.stopServing = func() {
		_ = server.Close() // nothing is left to do about a listener that will not close
		<-stopped
	}
	return nil
}
