package delta

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"rowhaul/filesystems"
	"rowhaul/internal/parallel"
)

// log is a table's _delta_log folder.
type log struct {
	fs     filesystems.FS
	folder string
}

func (l log) path(version int64, suffix string) string {
	return fmt.Sprintf("%s/%020d.%s", l.folder, version, suffix)
}

// listing is what a log holds.
type listing struct {
	// latest is the highest version, and checkpointed that of the last whole checkpoint; either may be -1.
	latest, checkpointed int64
	checkpoint           []filesystems.Entry
}

func (l log) list(ctx context.Context) (listing, error) {
	entries, err := l.fs.List(ctx, l.folder)
	found := listing{latest: -1, checkpointed: -1}
	partial := map[string][]filesystems.Entry{}
	for _, entry := range entries {
		name := strings.Split(path.Base(entry.Path), ".")
		version, err := strconv.ParseInt(name[0], 10, 64)
		if err != nil || len(name[0]) != 20 || len(name) < 2 || entry.Folder {
			continue
		}
		extension, isCheckpoint := name[len(name)-1], name[1] == "checkpoint" && entry.Size > 0
		var whole []filesystems.Entry
		switch {
		case len(name) == 2 && extension == "json":
			found.latest = max(found.latest, version)
		case isCheckpoint && len(name) == 5 && extension == "parquet": // N.checkpoint.PART.PARTS.parquet
			key := name[0] + name[3]
			partial[key] = append(partial[key], entry)
			if parts, _ := strconv.Atoi(name[3]); parts == len(partial[key]) {
				whole = partial[key]
			}
		case isCheckpoint && len(name) <= 4 && (extension == "parquet" || extension == "json"):
			whole = []filesystems.Entry{entry}
		}
		if whole != nil && version > found.checkpointed {
			found.latest, found.checkpointed, found.checkpoint = max(found.latest, version), version, whole
		}
	}
	return found, err
}

// commit returns the actions of one version.
func (l log) commit(ctx context.Context, version int64) (actions []action, err error) {
	name := l.path(version, "json")
	data, err := l.fs.ReadFile(ctx, name)
	if err != nil {
		return nil, err
	}
	err = decodeActions(data, func(a action) error {
		actions = append(actions, a)
		return nil
	})
	if err == nil && len(actions) == 0 {
		err = errors.New("it is empty")
	}
	if err != nil {
		return nil, damagedLog(name, err)
	}
	return actions, nil
}

// commits returns the actions of each version from first to last.
func (l log) commits(ctx context.Context, first, last int64) ([][]action, error) {
	const step = 256 // so that a stray high number fails before much is allocated
	var all [][]action
	for ; first <= last; first += step {
		versions := make([]int64, min(step, last-first+1))
		for i := range versions {
			versions[i] = first + int64(i)
		}
		some, err := parallel.Map(ctx, l.fs.Describe().Parallel, versions, l.commit)
		if err != nil {
			return nil, err
		}
		all = slices.Concat(all, some)
	}
	return all, nil
}

func damagedLog(name string, err error) error {
	return fmt.Errorf("%s cannot be read: %w; restore it from a backup", path.Base(name), err)
}

func decodeActions(lines []byte, use func(action) error) error {
	for decoder := json.NewDecoder(bytes.NewReader(lines)); ; {
		var a action
		err := decoder.Decode(&a)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = use(a)
		}
		if err != nil {
			return err
		}
	}
}

func encodeActions(actions []action) (lines []byte) {
	for _, a := range actions {
		lines = append(append(lines, raw(a)...), '\n')
	}
	return lines
}
