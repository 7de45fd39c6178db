package parquet

import (
	"bytes"
	"cmp"
	"slices"
)

const (
	maxGroupsAhead = 8
	// maxGap is the most unwanted bytes that are read to save a request.
	maxGap = 256 << 10
	// minFetch and maxFetch bound the size of a request, where a store does not ask for more.
	minFetch, maxFetch = 32 << 10, 8 << 20
	maxRequests        = 16
	// Where requests would be below slowFetch, a row group of up to maxCopy is copied to disk, in those of copyFetch.
	slowFetch, copyFetch, maxCopy = 256 << 10, 2 << 20, 2 << 30
)

// planFetches decides how a row group is read, and begins nothing.
func (sc *scan) planFetches(group int) *fetches {
	f := &fetches{file: sc.source.file}
	if !sc.remote && !sc.isSmall(group) {
		return f
	}
	f.slots = make(chan struct{}, maxRequests)
	chunks := sc.chunksOf(group)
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
		if f.step < slowFetch && !sc.preview && totalSize(chunks) <= maxCopy && f.copy.available() {
			// It takes half the memory, so that the next row group is copied while this one is read.
			f.memory, f.slots = f.memory/2, make(chan struct{}, min(max(f.memory/2/copyFetch, 1), maxRequests))
			whole, budget, largest = len(chunks), maxCopy, copyFetch
		}
	}
	chunks = chunks[:whole]
	slices.SortFunc(chunks, func(a, b chunkInfo) int { return cmp.Compare(a.offset, b.offset) })
	for _, c := range chunks {
		gap := f.share(c.offset, sc.source.chunkEnd(c), min(budget, maxGap), largest)
		if budget -= gap; f.copy.file == nil {
			f.memory += gap
		}
	}
	return f
}

func totalSize(chunks []chunkInfo) (size int64) {
	for _, c := range chunks {
		size += c.size
	}
	return size
}

// isSmall reports whether a row group's chunks on a disk are quicker to read together than with a few calls each.
func (sc *scan) isSmall(group int) bool {
	const worthACall = 8 << 10
	s := sc.source
	if _, held := s.file.(*bytes.Reader); held || len(sc.leaves) < 8 {
		return false
	}
	start, end := s.dataEnd, int64(0)
	for _, leaf := range sc.leaves {
		c := s.groups[group].chunks[leaf.index]
		start, end = min(start, c.offset), max(end, s.chunkEnd(c))
	}
	return end-start <= min(worthACall*int64(len(sc.leaves)), maxFetch)
}

// share adds a range to those that are fetched at once, and returns the size of the gap that it bridged.
func (f *fetches) share(offset, end, allowedGap, largest int64) (gap int64) {
	if len(f.shared) > 0 {
		last := f.shared[len(f.shared)-1]
		if offset = max(offset, last.end); offset-last.end <= allowedGap && offset < min(end, last.offset+largest) {
			gap, last.end = offset-last.end, min(end, last.offset+largest)
			offset = last.end
		}
	}
	for ; offset < end; offset += largest {
		f.shared = append(f.shared, &fetch{offset: offset, end: min(end, offset+largest)})
	}
	return gap
}
