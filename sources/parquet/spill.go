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
		*r = region{s.size, size + size/4}
		s.size += r.size
	}
	for at := r.offset; in.remaining() > 0; {
		if err := in.need(1); err != nil {
			return err
		}
		n, err := s.file.WriteAt(in.data, at)
		if err != nil {
			return fmt.Errorf("keeping a large page in a temporary file: %w; make room there, set TMPDIR, or raise --memory", err)
		}
		at, in.data = at+int64(n), in.data[n:]
	}
	return in.end()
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
