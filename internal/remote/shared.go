package remote

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"
)

// Shared keeps clients for the life of the process, so that many exports sign in and connect once.
type Shared[V any] struct {
	mu     sync.Mutex
	values map[string]*sharedValue[V]
}

type sharedValue[V any] struct {
	mu    sync.Mutex
	made  bool
	value V
}

// Get returns the value for these settings and the present environment variables, making it if need be.
// A failure is not kept.
func (s *Shared[V]) Get(settings any, create func() (V, error)) (V, error) {
	key := fmt.Sprintf("%#v %q", settings, os.Environ())
	s.mu.Lock()
	if s.values == nil {
		s.values = map[string]*sharedValue[V]{}
	}
	v := s.values[key]
	if v == nil {
		v = new(sharedValue[V])
		s.values[key] = v
	}
	s.mu.Unlock()

	v.mu.Lock()
	defer v.mu.Unlock()
	var err error
	if !v.made {
		v.value, err = create()
		v.made = err == nil
	}
	return v.value, err
}

// Lingering returns a context that ends a while after ctx does, or when it is cancelled.
func Lingering(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	forget := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return lingering, func() { forget(); cancel() }
}
