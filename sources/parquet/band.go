package parquet

import (
	"cmp"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
)

// leastBand is the fewest columns that are worth a goroutine.
const leastBand = 32

// band is neighbouring columns of a split, which one goroutine reads. A split that is read alone has one for each reader.
type band struct {
	leaves  []leaf
	columns []*column
	pending []arrow.ArrayData
	spill   spill
	room    dictionaryRoom
	// After read, all columns have at least so many rows pending, and changed tells whether one has another type.
	rows    int
	changed bool
}

// formBands makes the split's columns of its leaves, and deals them out.
func (s *split) formBands() {
	nodes, count := s.scan.columns, 1
	if s.portion.alone {
		count = min(max(1, len(nodes)/leastBand), s.scan.readers)
	}
	s.bands, s.columns, s.pending = make([]band, count), make([]*column, len(nodes)), make([]arrow.ArrayData, len(nodes))
	unused := s.leaves
	for i := range s.bands {
		b, from, to, leaves := &s.bands[i], i*len(nodes)/count, (i+1)*len(nodes)/count, unused
		for k := from; k < to; k++ {
			s.columns[k] = newColumn(nodes[k], &unused)
		}
		b.leaves, b.columns, b.pending = leaves[:len(leaves)-len(unused)], s.columns[from:to], s.pending[from:to]
		b.room = newDictionaryRoom(s.portion.pages/int64(count), len(b.leaves))
	}
}

// eachBand works on all bands at once, and returns the error of the first that has one.
func (s *split) eachBand(work func(*band) error) error {
	if len(s.bands) == 1 {
		return work(&s.bands[0])
	}
	errs := make([]error, len(s.bands))
	var others sync.WaitGroup
	for i := 1; i < len(s.bands); i++ {
		others.Go(func() { errs[i] = work(&s.bands[i]) })
	}
	errs[0] = work(&s.bands[0])
	others.Wait()
	return cmp.Or(errs...)
}

// start opens the first page of each leaf.
func (b *band) start() error {
	for i := range b.leaves {
		l := &b.leaves[i]
		l.chunk.spill, l.room = &b.spill, &b.room
		if err := l.nextPage(); err != nil {
			return l.wrap(err)
		}
	}
	return nil
}

// read has each column that has no rows pending read up to so many.
func (b *band) read(rows int) error {
	b.rows, b.changed = rows, false
	for i, c := range b.columns {
		if b.pending[i] == nil {
			before := c.dataType
			data, err := c.read(rows)
			if err != nil {
				return err
			}
			b.pending[i], b.changed = data, b.changed || c.dataType != before
		}
		b.rows = min(b.rows, b.pending[i].Len())
	}
	return nil
}
