package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"rowhaul/engine/internal/publish"
	"rowhaul/filesystems"
	"rowhaul/internal/fault"
	"rowhaul/internal/human"
	"rowhaul/profiles"
)

// Finding is one line of a preflight check. Err is nil if it passed, and otherwise names the fix.
type Finding struct {
	Subject, Detail string
	Err             error
}

// Check tries the source, the columns, and each output's credentials and its right to write and delete.
// It leaves nothing behind.
func Check(ctx context.Context, p *profiles.Profile) []Finding {
	r, err := newRun(p, Options{})
	c := &checker{run: r, ctx: ctx}
	if err != nil {
		c.found("profile", "", err)
		return c.findings
	}
	c.checkOutputs(c.checkSource())
	return c.findings
}

// CheckOutputs is the part of Check that needs no source.
func CheckOutputs(ctx context.Context, p *profiles.Profile) []Finding {
	r, err := resolveRun(p, Options{}, p.ResolveOutputs)
	c := &checker{run: r, ctx: ctx}
	if err != nil {
		c.found("profile", "", err)
		return c.findings
	}
	c.checkOutputs(nil)
	return c.findings
}

type checker struct {
	*run
	ctx      context.Context
	findings []Finding
}

// found records a finding, and reports whether it passed.
func (c *checker) found(subject, detail string, err error) bool {
	c.findings = append(c.findings, Finding{subject, c.redact(detail), c.public(c.ctx, err)})
	return err == nil
}

func (c *checker) checkSource() *reading {
	source, err := c.openSource(c.ctx, c.recallColumns(c.ctx))
	if err == nil {
		defer source.Close()
		err = c.keepSourceApart(source, c.outputs)
	}
	if !c.found("source", profiles.RedactURL(c.profile.Source.URL), err) {
		return nil
	}
	in, err := c.planReading(source, source.Schema())
	if err != nil {
		c.found("columns", "", err)
		return nil
	}
	c.found("columns", human.Plural(len(in.shape.Fields), "column"), nil)
	return in
}

func (c *checker) checkOutputs(in *reading) {
	defer c.closeOutputs(c.ctx)
	for _, o := range c.outputs {
		var credentials string
		err := o.openSites(c.ctx)
		if err == nil {
			credentials = o.site.traits().Credentials
		}
		if c.found(o.Name+": credentials", credentials, fault.Destination.At(o.placeKey(), err)) {
			c.found(o.Name+": folder", o.described(), o.survey(c.ctx))
			c.checkRights(o)
		}
		if in != nil {
			c.found(o.Name+": format", o.Type, o.plan(in))
		}
	}
}

func (c *checker) checkRights(o *output) {
	for i, p := range o.places() {
		account := o.Account
		if i > 0 {
			account = nil
		}
		found := func(right string, err error) bool {
			return c.found(o.Name+": "+right, p.base.String(), fault.Destination.At(o.placeKey(), err))
		}
		store, err := filesystems.Open(c.ctx, p.base, account)
		if err != nil {
			c.found(o.Name+": write", p.base.String(), err)
			continue
		}
		if o.File != "" {
			found("write", tryLoneFile(c.ctx, store, c.expandPath(p.template.Path)))
		} else {
			root := path.Join(p.base.Path, publish.StateFolder, "check-"+rand.Text())
			write, remove := tryRights(c.ctx, store, filesystems.Area{Root: root, Scratch: path.Join(root, "stage")})
			if found("write", write) {
				found("delete", remove)
			}
		}
		store.Close()
	}
}

// tryLoneFile tries a neighbour of the file, since to clean up under its own name would end a running export's upload.
// Only where that tells nothing, as under a policy for that one name, does it try the file.
func tryLoneFile(ctx context.Context, store filesystems.FS, name string) error {
	neighbour := path.Join(path.Dir(name), filesystems.TemporaryPrefix+"check-"+rand.Text())
	write, _ := tryRights(ctx, store, filesystems.Area{Root: neighbour})
	if present, _ := store.Stat(ctx, name); present.Folder || errors.Is(write, fs.ErrPermission) {
		write, _ = tryRights(ctx, store, filesystems.Area{Root: name})
	}
	return write
}

// tryRights does with a hidden file what a run does with its own. A lone file is only staged.
func tryRights(ctx context.Context, store filesystems.FS, area filesystems.Area) (write, remove error) {
	name, claim := area.Root, path.Join(area.Root, "claim")
	if area.Scratch != "" {
		name = path.Join(area.Root, "file")
	}
	var made []string
	for folder := path.Dir(name); folder != "/"; folder = path.Dir(folder) {
		if _, err := store.Stat(ctx, folder); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		made = append(made, folder)
	}

	upload, write := store.Stage(ctx, area, name)
	var staged filesystems.Staged
	if write == nil {
		staged, write = upload.Finish()
	}
	if write == nil && area.Scratch != "" {
		if write = store.Reveal(ctx, area, staged); write == nil {
			write = tryExclusion(ctx, store, claim)
		}
	}

	ctx = context.WithoutCancel(ctx)
	if area.Scratch != "" {
		remove = store.Remove(ctx, name, claim)
	}
	steps := []error{remove, store.Discard(ctx, area), store.RemoveEmpty(ctx, made...)}
	if i := slices.IndexFunc(steps, func(err error) bool { return err != nil }); i >= 0 {
		remove = steps[i]
	}
	return write, remove
}

func tryExclusion(ctx context.Context, store filesystems.FS, name string) error {
	if err := store.CreateFile(ctx, name, []byte("first")); err != nil {
		return err
	}
	err := store.CreateFile(ctx, name, []byte("second"))
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return fmt.Errorf("the store ignores conditional writes, so two runs could publish at once; upgrade it, or use another")
}
