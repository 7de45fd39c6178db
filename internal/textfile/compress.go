package textfile

import (
	"bytes"
	"errors"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"rowhaul/formats"
)

// method is a kind of compression, with the compressors and blocks that are not in use.
type method struct {
	extension           string
	size                formats.BlockSize
	start               func() (compressor, error)
	compressors, blocks sync.Pool
}

// compressor appends one whole member or frame to dst.
type compressor func(dst, text []byte) ([]byte, error)

func methodNamed(name string) *method {
	switch name {
	case "gzip":
		return &method{extension: ".gz", size: formats.BlockSize{Bytes: 1 << 20}, start: startGzip}
	case "zstd":
		return &method{extension: ".zst", size: formats.BlockSize{Bytes: zstdFrame, Least: 1 << 20}, start: startZstd}
	}
	return nil
}

// startGzip returns a compressor that tries two levels on the start of each block. The thorough one
// takes twice the time, and on text full of numbers and hashes it saves nothing.
func startGzip() (compressor, error) {
	const sampleSize, worthwhile = 32 << 10, 1.03
	quick, err := gzip.NewWriterLevel(nil, 2)
	if err != nil {
		return nil, err
	}
	thorough, err := gzip.NewWriterLevel(nil, 5)
	return func(dst, text []byte) ([]byte, error) {
		if len(text) > 8*sampleSize {
			larger, _ := appendGzip(dst, quick, text[:sampleSize])
			smaller, _ := appendGzip(dst, thorough, text[:sampleSize])
			if float64(len(larger)) < float64(len(smaller))*worthwhile {
				return appendGzip(dst, quick, text)
			}
		}
		return appendGzip(dst, thorough, text)
	}, err
}

func appendGzip(dst []byte, w *gzip.Writer, text []byte) ([]byte, error) {
	member := bytes.NewBuffer(dst)
	w.Reset(member)
	_, err := w.Write(text)
	err = errors.Join(err, w.Close())
	return member.Bytes(), err
}

// zstdFrame is large since the library is slower at the start of a frame, and where a match may lie outside the window.
const zstdFrame = 2 << 20

func startZstd() (compressor, error) {
	w, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithWindowSize(zstdFrame), zstd.WithZeroFrames(true))
	return func(dst, text []byte) ([]byte, error) { return w.EncodeAll(text, dst), nil }, err
}

func (m *method) compress(dst, text []byte) (_ []byte, err error) {
	compress, ok := m.compressors.Get().(compressor)
	if !ok {
		if compress, err = m.start(); err != nil {
			return nil, err
		}
	}
	defer m.compressors.Put(compress)
	return compress(dst, text)
}

func (m *method) seal(text []byte) (_ formats.Block, err error) {
	b, ok := m.blocks.Get().(*block)
	if !ok {
		b = &block{owner: m}
	}
	b.data, err = m.compress(b.data[:0], text)
	return b, err
}
