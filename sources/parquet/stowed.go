package parquet

import (
	"errors"
	"slices"
)

const (
	// maxLoaded is the size of the largest dictionary of which a look-up may read all.
	maxLoaded = 4 << 20
	// longEntry is the size from which an entry is worth a read of its own.
	longEntry = 2 << 10
	stowStep  = 256 << 10
)

// stowed is a dictionary that lies in the spill, as there is no room for those of all columns. PyArrow gives
// one of 1 MB even to a column of random numbers. Its pages are looked up a stretch at a time, and read as plain ones.
type stowed struct {
	spill *spill
	// data and offsets are where those of the entries lie.
	data, offsets           int64
	entries, width, longest int
	// stretch is about how many bytes one look-up yields, and step how many values.
	stretch, step int
	// singly is set if a look-up reads just one entry.
	singly bool

	// Of the present page, left bounds the indexes that are yet to be read, and pending holds those not yet looked up.
	in      *indexes
	left    int
	pending buffer
	// found holds the values of the latest look-up, of which so many are taken.
	found values
	taken int
}

// stow moves the n values of a dictionary page to the spill, as they are stored.
func stow(in *stream, n int, t leafType, to *spill, stretch int) (*stowed, error) {
	d := &stowed{spill: to, entries: n, width: t.width, stretch: stretch, found: values{width: t.width}}
	d.data = to.reserve(in.remaining())
	if t.width == 0 { // No page has room for more lengths.
		d.offsets = to.reserve(4 * (min(n, in.remaining()/4) + 1))
	}
	plain, size := plainDecoder(in, t), 0
	for done := 0; done < n; {
		part := values{width: t.width, enough: stowStep}
		err := plain.decode(&part, min(n-done, 1+stowStep/max(t.width, 4)))
		if err == nil {
			err = d.write(&part, done, size)
		}
		done, size = done+part.n, size+part.data.size
		if part.free(); err != nil {
			return nil, err
		}
	}
	usual := max(4, size/max(1, n))
	d.step, d.singly = max(1, stretch/usual), usual >= longEntry/2
	return d, nil
}

// write adds entries after so many others of that size.
func (d *stowed) write(part *values, others, size int) error {
	d.longest = max(d.longest, part.longest())
	if d.width == 0 {
		shift(view[int32](part.offsets.bytes()), size)
		if err := d.spill.writeAt(part.offsets.bytes(), d.offsets+4*int64(others)); err != nil {
			return err
		}
	}
	return d.spill.writeAt(part.data.bytes(), d.data+int64(size))
}

func shift(offsets []int32, by int) {
	for i := range offsets {
		offsets[i] += int32(by)
	}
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
		if d.pending.size, d.left = 4*n, d.left-n; errors.Is(err, errPageShort) {
			d.left = 0
		} else if err != nil {
			return nil, err
		}
		if n == 0 {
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
	if d.singly {
		next = next[:1]
	}
	first := slices.Min(next)
	part, err := d.load(int(first), int(largest(next))+1)
	defer func() { part.free() }()
	d.found.free()
	switch d.taken = 0; {
	case err != nil:
	case len(next) == 1: // which may be huge
		d.found, part = part, values{}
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
		if err := readAt(d.spill.file, part.offsets.extend(4*(part.n+1)), d.offsets+4*int64(from)); err != nil {
			return part, err
		}
		offsets := view[int32](part.offsets.bytes())
		start, end = int(offsets[0]), int(offsets[part.n])
		shift(offsets, -start)
	}
	return part, readAt(d.spill.file, part.data.extend(end-start), d.data+int64(start))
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
