package parquet

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// dictionary is the dictionary page of a chunk, in the leaf's own type.
type dictionary struct {
	// entries is a view of the memory that data owns.
	entries values
	data    *array.Data
	// longest is the size of the largest entry.
	longest int
}

func readDictionary(in *stream, n int, t leafType) (*dictionary, error) {
	const step = 1 << 16 // so that memory follows the bytes that come, not the stated count
	entries, plain := values{width: t.width}, plainDecoder(in, t)
	entries.data.reserve(min(in.remaining(), 4<<20))
	var err error
	for entries.n < n && err == nil {
		err = plain.decode(&entries, min(step, n-entries.n))
	}
	if err == nil && t.convert != nil {
		err = t.convert(&entries)
	}
	if err != nil {
		entries.free()
		return nil, err
	}
	d := &dictionary{entries: entries, longest: entries.longest()}
	if t.dataType.ID() == arrow.BOOL { // export would pack and free the bytes
		entries = values{width: 1}
		copy(entries.extend(n), d.entries.data.bytes())
	}
	d.data = entries.export(t.dataType, validity{}, nil)
	return d, nil
}

// weight returns about how many bytes the values of these indexes have.
func (d *dictionary) weight(indexes []int32) (total int) {
	if d.entries.width > 0 || d.longest <= 64 {
		return len(indexes) * max(d.entries.width, d.entries.data.size/max(1, d.entries.n))
	}
	offsets := view[int32](d.entries.offsets.bytes())
	for _, index := range indexes {
		total += int(offsets[index+1] - offsets[index])
	}
	return total
}

var errNoEntry = damaged("a page refers to an entry that its dictionary lacks")

// indexes reads the pages that refer to a dictionary of so many entries.
type indexes struct {
	hybrid[int32]
	entries int
}

func (d *indexes) decode(out *values, n int) error {
	added := view[int32](out.extend(n))
	if err := d.read(added); err != nil {
		return err
	}
	if n > 0 && 1<<d.width > d.entries && int(largest(added)) >= d.entries {
		return errNoEntry
	}
	return nil
}
