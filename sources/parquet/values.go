package parquet

import (
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"rowhaul/types"
)

var errBatchTooLarge = errors.New("neighbouring rows hold more than 2 GB in this column, which is the limit; leave the column out")

// values is a run of values of one leaf, with no gaps for NULLs.
type values struct {
	n int
	// width is the bytes of each value. If it is 0, offsets holds n+1 offsets into data, or nothing yet.
	width         int
	data, offsets buffer
	// enough, if not 0, is a size of data at which decoders of variable-width values stop early.
	enough int
}

// extend adds n fixed-width values, and returns their bytes.
func (v *values) extend(n int) []byte {
	v.n += n
	return v.data.extend(n * v.width)
}

// extendEnds adds n variable-width values, and returns the places for the offsets at which they end.
func (v *values) extendEnds(n int) []int32 {
	if v.offsets.size == 0 {
		v.offsets.reserve(4 * (n + 1))
		clear(v.offsets.extend(4))
	}
	v.n += n
	return view[int32](v.offsets.extend(4 * n))
}

// extendOne adds one value, and returns its bytes.
func (v *values) extendOne(length int) ([]byte, error) {
	switch {
	case v.width > 0 && length != v.width:
		return nil, damaged("a value has %d bytes in place of %d", length, v.width)
	case v.width > 0:
		return v.extend(1), nil
	case v.data.size+length > math.MaxInt32:
		return nil, errBatchTooLarge
	}
	v.extendEnds(1)[0] = int32(v.data.size + length)
	return v.data.extend(length), nil
}

func (v *values) add(value []byte) error {
	room, err := v.extendOne(len(value))
	copy(room, value)
	return err
}

// checkLength checks the stated length of a value, of which so many bytes are at hand.
func checkLength(length, available int) error {
	switch {
	case length < 0 || length > available:
		return errPageShort
	case length > types.MaxValueSize:
		return fmt.Errorf("a value of %d bytes is over the limit of %d; leave the column out", length, types.MaxValueSize)
	}
	return nil
}

func (v *values) full() bool { return v.enough > 0 && v.width == 0 && v.data.size >= v.enough }

func (v *values) at(i int) []byte {
	if v.width > 0 {
		return v.data.bytes()[i*v.width:][:v.width]
	}
	offsets := view[int32](v.offsets.bytes())
	return v.data.bytes()[offsets[i]:offsets[i+1]]
}

// longest returns the size of the largest value.
func (v *values) longest() int {
	size := v.width
	for ends := view[int32](v.offsets.bytes()); len(ends) > 1; ends = ends[1:] {
		size = max(size, int(ends[1]-ends[0]))
	}
	return size
}

func (v *values) free() {
	v.data.free()
	v.offsets.free()
	v.n = 0
}

// spread leaves a gap for each 0 in present, which has a 1 for each value.
func (v *values) spread(present []byte) {
	if v.width == 0 {
		v.extendEnds(0)
		last := view[int32](v.offsets.bytes())[v.n]
		spreadBuffer(&v.offsets, 4, present)
		view[int32](v.offsets.extend(4))[0] = last
	} else {
		clear(v.data.extend(min(v.width, slack))) // what the gaps after the last value get
		spreadBuffer(&v.data, v.width, present)
	}
	v.n = len(present)
}

// spreadBuffer fills each gap with the value that follows it. The buffer ends with an extra value.
func spreadBuffer(b *buffer, width int, present []byte) {
	var out buffer
	out.reserve((len(present) + 1) * width)
	from, to := b.bytes(), out.extend(len(present)*width)
	switch width {
	case 4:
		spread32(view[uint32](to), view[uint32](from), present)
	case 8:
		spreadNumbers(view[uint64](to), view[uint64](from), present)
	case 1:
		spreadNumbers(to, from, present)
	default:
		for i, flag := range present {
			copy(to[i*width:][:width], from)
			from = from[int(flag)*width:]
		}
	}
	b.free()
	*b = out
}

func spreadNumbers[T number](to, from []T, present []byte) {
	next := 0
	to = to[:len(present)]
	for i, flag := range present {
		to[i] = from[next]
		next += int(flag)
	}
}

// export hands the values over to Arrow, and leaves v empty. Dictionary is set if they are its indexes.
func (v *values) export(dataType arrow.DataType, valid validity, dictionary *array.Data) *array.Data {
	n := v.n
	buffers := append(make([]*memory.Buffer, 0, 3), valid.bitmap)
	switch {
	case dataType.ID() == arrow.NULL:
		valid.nulls = n
	case dataType.ID() == arrow.BOOL:
		buffers = append(buffers, packFlags(v.data.bytes()))
	case v.width == 0:
		v.extendEnds(0)
		buffers = append(buffers, v.offsets.export(), v.data.export())
	default:
		buffers = append(buffers, v.data.export())
	}
	v.free()
	defer release(buffers)
	return array.NewDataWithDictionary(dataType, n, buffers, valid.nulls, 0, dictionary)
}

func release(buffers []*memory.Buffer) {
	for _, b := range buffers {
		if b != nil {
			b.Release()
		}
	}
}
