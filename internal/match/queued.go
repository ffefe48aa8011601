package match

import (
	"sync"

	"github.com/mica-mpi/mica/internal/progress"
	"github.com/mica-mpi/mica/internal/request"
)

// queuedPost is an operation that found the engine's lock taken.
type queuedPost struct {
	task    progress.Task
	matcher *Matcher
	record  *request.Record
	post    Post
}

var queuedPostPool sync.Pool

func (m *Matcher) enqueue(r *request.Record, p *Post) {
	q, _ := queuedPostPool.Get().(*queuedPost)
	if q == nil {
		q = new(queuedPost)
		q.task.Run = q.run
	}
	q.matcher, q.record, q.post = m, r, *p
	m.engine.Submit(&q.task)
}

func (q *queuedPost) run() {
	q.matcher.StartInside(q.record, &q.post)
	q.matcher, q.record, q.post = nil, nil, Post{}
	queuedPostPool.Put(q)
}
