package pump

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"rowhaul/sources"
)

// counting is a scan whose batches have 0, 1, 2 … rows, in splits of the given numbers of batches.
type counting struct {
	splits []int64
	next   int64
	open   atomic.Int64
	// failAt is the batch whose read is cut short.
	failAt int64
	// latest is the last split to be opened. Crowded is set if another was while it had to be alone.
	latest  *countingSplit
	crowded bool
}

type countingSplit struct {
	scan     *counting
	from, to int64
	closed   atomic.Bool
}

func (c *counting) Rows() int64 { return 0 }

func (c *counting) Next(context.Context) (sources.Split, error) {
	if len(c.splits) == 0 {
		return nil, io.EOF
	}
	split := &countingSplit{scan: c, from: c.next, to: c.next + c.splits[0]}
	c.latest, c.crowded = split, c.crowded || c.latest != nil && c.latest.Alone() && !c.latest.closed.Load()
	c.next, c.splits = split.to, c.splits[1:]
	c.open.Add(1)
	return split, nil
}

func (s *countingSplit) Read(context.Context) (arrow.RecordBatch, error) {
	switch s.from {
	case s.to:
		return nil, io.EOF
	case s.scan.failAt:
		return nil, fmt.Errorf("connection dropped: %w", io.EOF)
	}
	s.from++
	return array.NewRecordBatch(arrow.NewSchema(nil, nil), nil, s.from-1), nil
}

func (s *countingSplit) Alone() bool { return s.to%4 == 1 }

func (s *countingSplit) Close() error {
	s.closed.Store(true)
	s.scan.open.Add(-1)
	return nil
}

type number int64

func (number) Size() int64 { return 1 }

func TestResultsComeInOrderWithinTheReadAhead(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		scan, total := &counting{failAt: -1}, int64(0)
		for range random.IntN(12) {
			scan.splits = append(scan.splits, random.Int64N(1+random.Int64N(60)))
			total += scan.splits[len(scan.splits)-1]
		}
		if seed%3 == 0 && total > 0 {
			scan.failAt = random.Int64N(total)
		}
		workers, readAhead := 1+random.IntN(6), 1+random.Int64N(20)
		var waiting atomic.Int64
		var next number
		err := Run(t.Context(), scan, Job[number]{
			Workers: workers, ReadAhead: readAhead,
			NewWorker: func() func(arrow.RecordBatch) number {
				return func(batch arrow.RecordBatch) number {
					if batch.NumRows()%3 == 0 {
						runtime.Gosched()
					}
					if waiting.Add(1) > readAhead+2*int64(workers)+1 || scan.open.Load() > int64(workers) {
						t.Errorf("seed %d: %d results wait, and %d splits are open", seed, waiting.Load(), scan.open.Load())
					}
					return number(batch.NumRows())
				}
			},
			Deliver: func(n number) error {
				if waiting.Add(-1); n != next {
					t.Errorf("seed %d: got %d, want %d", seed, n, next)
				}
				next++
				return nil
			},
		})
		if errors.Is(err, io.EOF) != (scan.failAt >= 0) || err == nil && int64(next) != total || scan.open.Load() != 0 {
			t.Fatalf("seed %d: %d of %d delivered, %d splits left open, %v", seed, next, total, scan.open.Load(), err)
		}
		if scan.crowded {
			t.Fatalf("seed %d: a split was not read alone", seed)
		}
	}
}

func TestOneSplitKeepsEveryWorkerBusy(t *testing.T) {
	const workers = 4
	var together sync.WaitGroup
	together.Add(workers)
	err := Run(t.Context(), &counting{splits: []int64{workers}, failAt: -1}, Job[number]{
		Workers: workers, ReadAhead: 1,
		NewWorker: func() func(arrow.RecordBatch) number {
			return func(arrow.RecordBatch) number {
				together.Done()
				together.Wait() // returns only once all are here at the same time
				return 0
			}
		},
		Deliver: func(number) error { return nil },
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestAPanicIsAnError(t *testing.T) {
	err := Run(t.Context(), &counting{splits: []int64{5, 5}, failAt: -1}, Job[number]{
		Workers: 2, ReadAhead: 4,
		NewWorker: func() func(arrow.RecordBatch) number { return func(arrow.RecordBatch) number { panic("bug") } },
	})
	if err == nil {
		t.Fatal("the run succeeded")
	}
}
