package parquet

import (
	"fmt"
	"os"
)

// spill is a split's temporary file. It holds decompressed pages when so many columns have large ones
// that there is not even memory for a decompressor each, and the dictionaries that find no room.
type spill struct {
	file   *os.File
	size   int64
	failed bool
	// named is set where an open file cannot be deleted.
	named bool
}

// region is the part of a spill that one chunk uses, page after page.
type region struct{ offset, size int64 }

func (s *spill) available() bool {
	if s.file == nil && !s.failed {
		file, err := os.CreateTemp("", "rowhaul-page-*")
		if s.file, s.failed = file, err != nil; err == nil {
			s.named = os.Remove(file.Name()) != nil
		}
	}
	return !s.failed
}

// write puts all of a stream in a region, which it moves if that is too small.
func (s *spill) write(r *region, in *stream) error {
	if size := int64(in.size); size > r.size {
		*r = region{s.reserve(in.size + in.size/4), size + size/4}
	}
	for at := r.offset; in.remaining() > 0; {
		if err := in.need(1); err != nil {
			return err
		}
		if err := s.writeAt(in.data, at); err != nil {
			return err
		}
		at, in.data = at+int64(len(in.data)), in.data[len(in.data):]
	}
	return in.end()
}

// reserve returns the offset of so many bytes that nothing else uses.
func (s *spill) reserve(size int) int64 {
	s.size += int64(size)
	return s.size - int64(size)
}

func (s *spill) writeAt(data []byte, offset int64) error {
	if _, err := s.file.WriteAt(data, offset); err != nil {
		return fmt.Errorf("keeping a large page in a temporary file: %w; make room there, set TMPDIR, or raise --memory", err)
	}
	return nil
}

func (s *spill) close() {
	if s.file != nil {
		s.file.Close()
		if s.named {
			os.Remove(s.file.Name())
		}
	}
	*s = spill{}
}
