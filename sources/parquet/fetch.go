package parquet

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	maxGroupsAhead = 8
	// maxGap is the most unwanted bytes that are read to save a request.
	maxGap = 256 << 10
	// minFetch and maxFetch bound the size of a request, where a store does not ask for more.
	minFetch, maxFetch = 32 << 10, 8 << 20
	maxRequests        = 16
)

// fetches reads a small row group, or one from a store where each read is a request. If its chunks fit in memory
// they are fetched at once, neighbours together. If not, each large one is fetched a step ahead of its reader.
type fetches struct {
	file io.ReaderAt
	// step is the size of one request for a large chunk, or 0 where reads are cheap.
	step int64
	// memory is about the most that is held.
	memory int64
	// shared holds the ranges that are fetched at once, in order.
	shared  []*fetch
	mutex   sync.Mutex // for cursors
	cursors []*cursor
	begun   bool
	slots   chan struct{}
	closed  atomic.Bool
}

// fetch is one request.
type fetch struct {
	offset, end int64
	done        sync.WaitGroup
	data        buffer
	err         error
	// users counts the request and its reader. The last to leave frees the data.
	users atomic.Int32
}

func (sc *scan) planFetches(group int) *fetches {
	f := &fetches{file: sc.source.file}
	chunks := sc.chunksOf(group)
	if !sc.remote && !sc.source.areSmall(chunks) {
		return f
	}
	f.slots = make(chan struct{}, maxRequests)
	budget := sc.share(chunks).fetches
	if !sc.remote {
		budget = maxFetch
	} else if sc.preview {
		budget = min(budget, maxFetch)
	}
	largest := max(maxFetch, sc.source.traits.ReadSize)
	slices.SortFunc(chunks, func(a, b chunkInfo) int { return cmp.Compare(a.size, b.size) })
	whole := 0
	for ; whole < len(chunks) && chunks[whole].size <= budget/int64(len(chunks)-whole); whole++ {
		budget, f.memory = budget-chunks[whole].size, f.memory+chunks[whole].size
	}
	if f.step = minFetch; whole < len(chunks) {
		f.step = min(max(budget/int64(2*(len(chunks)-whole)), minFetch), largest)
		budget, f.memory = 0, f.memory+budget
	}
	chunks = chunks[:whole]
	slices.SortFunc(chunks, func(a, b chunkInfo) int { return cmp.Compare(a.offset, b.offset) })
	for _, c := range chunks {
		budget -= f.share(c.offset, sc.source.chunkEnd(c), min(budget, maxGap), largest)
	}
	return f
}

// areSmall reports whether chunks on a disk are quicker to read together than with a few calls each.
func (s *source) areSmall(chunks []chunkInfo) bool {
	const worthACall = 8 << 10
	if _, held := s.file.(*bytes.Reader); held || len(chunks) < 8 {
		return false
	}
	start, end := s.dataEnd, int64(0)
	for _, c := range chunks {
		start, end = min(start, c.offset), max(end, s.chunkEnd(c))
	}
	return end-start <= min(worthACall*int64(len(chunks)), maxFetch)
}

// share adds a range to those that are fetched at once, and returns the size of the gap that it bridged.
func (f *fetches) share(offset, end, allowedGap, largest int64) (gap int64) {
	if len(f.shared) > 0 {
		last := f.shared[len(f.shared)-1]
		if offset = max(offset, last.end); offset-last.end <= allowedGap && offset < min(end, last.offset+largest) {
			gap, last.end = offset-last.end, min(end, last.offset+largest)
			offset, f.memory = last.end, f.memory+gap
		}
	}
	for ; offset < end; offset += largest {
		f.shared = append(f.shared, &fetch{offset: offset, end: min(end, offset+largest)})
	}
	return gap
}

func (f *fetches) begin() {
	if !f.begun {
		f.begun = true
		for _, r := range f.shared {
			f.start(r)
		}
	}
}

func (f *fetches) start(r *fetch) *fetch {
	r.users.Store(2)
	r.done.Go(func() {
		f.slots <- struct{}{}
		if !f.closed.Load() {
			r.err = readAt(f.file, r.data.extend(int(r.end-r.offset)), r.offset)
		}
		<-f.slots
		r.leave()
	})
	return r
}

func (r *fetch) leave() {
	if r != nil && r.users.Add(-1) == 0 {
		r.data.free()
	}
}

func (r *fetch) holds(offset int64) bool { return r != nil && r.offset <= offset && offset < r.end }

// close does not wait for requests that are under way.
func (f *fetches) close() {
	f.closed.Store(true)
	for _, r := range f.shared {
		r.leave()
	}
	for _, c := range f.cursors {
		c.close()
	}
}

// cursor returns a reader of the chunk that ends at an offset.
func (f *fetches) cursor(end int64) io.ReaderAt {
	if f.step == 0 {
		return f.file
	}
	c := &cursor{fetches: f, end: end}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.cursors = append(f.cursors, c)
	return c
}

// cursor reads one chunk, mostly forwards.
type cursor struct {
	*fetches
	end           int64
	present, next *fetch
	// tail holds the last bytes before present, for a reader that steps back after looking for a header.
	tail []byte
}

func (c *cursor) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		at := offset + int64(n)
		if c.present != nil && at < c.present.offset && at >= c.present.offset-int64(len(c.tail)) {
			n += copy(p[n:], c.tail[int64(len(c.tail))-(c.present.offset-at):])
			continue
		}
		r := c.find(at)
		if r.done.Wait(); r.err != nil {
			return n, r.err
		}
		n += copy(p[n:], r.data.bytes()[at-r.offset:])
	}
	return n, nil
}

func (c *cursor) find(offset int64) *fetch {
	i, _ := slices.BinarySearchFunc(c.shared, offset+1, func(r *fetch, end int64) int { return cmp.Compare(r.end, end) })
	switch {
	case i < len(c.shared) && c.shared[i].holds(offset):
		return c.shared[i]
	case c.present.holds(offset):
		return c.present
	case c.next.holds(offset):
		c.present.done.Wait()
		data := c.present.data.bytes()
		c.tail = append(c.tail[:0], data[max(0, len(data)-headerGuess):]...)
		c.present.leave()
		c.present, c.next = c.next, nil
	default:
		c.close()
		c.present = c.request(offset)
	}
	if c.present.end < c.end {
		c.next = c.request(c.present.end)
	}
	return c.present
}

func (c *cursor) request(offset int64) *fetch {
	return c.start(&fetch{offset: offset, end: min(offset+c.step, c.end)})
}

func (c *cursor) close() {
	c.present.leave()
	c.next.leave()
	c.present, c.next, c.tail = nil, nil, nil
}
