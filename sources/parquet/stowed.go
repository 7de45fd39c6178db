package parquet

import (
	"errors"
	"slices"
)

// maxStowed is the size of the largest dictionary that may leave memory. Each look-up may read all of one.
const maxStowed = 4 << 20

// stowed is a dictionary that lies in the spill, as there is no room for those of all columns. PyArrow gives
// one of 1 MB even to a column of random numbers. Its pages are looked up a stretch at a time, and read as plain ones.
type stowed struct {
	spill *spill
	// data and offsets are where those of the entries lie.
	data, offsets           region
	entries, width, longest int
	// stretch is about how many bytes one look-up yields, and step how many values.
	stretch, step int

	// Of the present page, left bounds the indexes that are yet to be read, and pending holds those not yet looked up.
	in      *indexes
	left    int
	pending buffer
	// found holds the values of the latest look-up, of which so many are taken.
	found values
	taken int
}

// stow moves entries to the spill.
func stow(entries *values, to *spill, stretch int) (*stowed, error) {
	defer entries.free()
	d := &stowed{spill: to, entries: entries.n, width: entries.width, longest: entries.longest(), stretch: stretch, found: values{width: entries.width}}
	d.step = max(1, stretch/max(4, (entries.data.size+entries.offsets.size)/max(1, entries.n)))
	return d, errors.Join(to.write(&d.data, streamOf(entries.data.bytes())), to.write(&d.offsets, streamOf(entries.offsets.bytes())))
}

// open returns the decoder of a page that has at most so many indexes.
func (d *stowed) open(in *indexes, most int) decoder {
	d.free()
	d.in, d.left = in, most
	return d
}

func (d *stowed) decode(out *values, n int) (err error) {
	for n > 0 && !out.full() && err == nil {
		switch ready := min(n, d.found.n-d.taken); {
		case ready == 0:
			err = d.lookUp()
		case d.width > 0:
			copy(out.extend(ready), d.found.data.bytes()[d.taken*d.width:])
			d.taken, n = d.taken+ready, n-ready
		default:
			err = out.add(d.found.at(d.taken))
			d.taken, n = d.taken+1, n-1
		}
	}
	return err
}

// readAhead returns the next indexes. How many a page has is known only once its levels are read, so
// what follows the last may be padding or nothing. Either is an error only when it comes first.
func (d *stowed) readAhead() ([]int32, error) {
	if d.pending.size == 0 {
		n, err := d.in.readSome(view[int32](d.pending.extend(4 * min(d.step, d.left))))
		if d.pending.size, d.left = 4*n, d.left-n; err != nil && !errors.Is(err, errPageShort) {
			return nil, err
		} else if n == 0 {
			return nil, errPageShort
		}
	}
	next := view[int32](d.pending.bytes())
	if int(largest(next)) >= d.entries {
		next = next[:slices.IndexFunc(next, func(index int32) bool { return int(uint32(index)) >= d.entries })]
	}
	if len(next) == 0 {
		return nil, errNoEntry
	}
	return next, nil
}

// lookUp replaces found with the next values.
func (d *stowed) lookUp() error {
	next, err := d.readAhead()
	if err != nil {
		return err
	}
	first := slices.Min(next)
	part, err := d.load(int(first), int(largest(next))+1)
	defer part.free()
	d.found.free()
	switch d.taken = 0; {
	case err != nil:
	case d.width == 4:
		gather(view[uint32](d.found.extend(len(next))), view[uint32](part.data.bytes()), next, first)
	case d.width == 8:
		gather(view[uint64](d.found.extend(len(next))), view[uint64](part.data.bytes()), next, first)
	default:
		for d.found.n < len(next) && d.found.data.size < d.stretch && err == nil {
			err = d.found.add(part.at(int(next[d.found.n] - first)))
		}
	}
	if d.pending.drop(4 * d.found.n); d.pending.size == 0 {
		d.pending.free()
	}
	return err
}

// load reads the entries from ≤ index < to.
func (d *stowed) load(from, to int) (part values, err error) {
	part = values{n: to - from, width: d.width}
	start, end := from*d.width, to*d.width
	if d.width == 0 {
		if err := readAt(d.spill.file, part.offsets.extend(4*(part.n+1)), d.offsets.offset+4*int64(from)); err != nil {
			return part, err
		}
		offsets := view[int32](part.offsets.bytes())
		start, end = int(offsets[0]), int(offsets[part.n])
		for i := range offsets {
			offsets[i] -= int32(start)
		}
	}
	return part, readAt(d.spill.file, part.data.extend(end-start), d.data.offset+int64(start))
}

func gather[T number](out, entries []T, indexes []int32, first int32) {
	for i, index := range indexes[:len(out)] {
		out[i] = entries[index-first]
	}
}

func (d *stowed) free() {
	d.pending.free()
	d.found.free()
	d.taken = 0
}
