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
	receipt *request.Receipt
	post    Post
}

var queuedPostPool sync.Pool

func (m *Matcher) enqueue(r *request.Receipt, p *Post) {
	q, _ := queuedPostPool.Get().(*queuedPost)
	if q == nil {
		q = new(queuedPost)
		q.task.Run = q.run
	}
	q.matcher, q.receipt, q.post = m, r, *p
	m.engine.Submit(&q.task)
}

func (q *queuedPost) run() {
	q.matcher.StartInside(q.receipt, &q.post)
	q.matcher, q.receipt, q.post = nil, nil, Post{}
	queuedPostPool.Put(q)
}
