// Package parallel works on the items of a list a few at a time.
package parallel

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// Map returns what do makes of each item, in their order. It runs up to limit calls at once, and stops at the first error.
func Map[T, R any](ctx context.Context, limit int, items []T, do func(context.Context, T) (R, error)) ([]R, error) {
	if len(items) == 1 { // A new goroutine would have to grow its stack to the depth of an SDK's call.
		result, err := do(ctx, items[0])
		return []R{result}, err
	}
	results := make([]R, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(1, limit))
	for i, item := range items {
		group.Go(func() (err error) {
			results[i], err = do(ctx, item)
			return err
		})
	}
	return results, group.Wait()
}

// Each is Map for calls that have no result.
func Each[T any](ctx context.Context, limit int, items []T, do func(context.Context, T) error) error {
	_, err := Map(ctx, limit, items, func(ctx context.Context, item T) (struct{}, error) { return struct{}{}, do(ctx, item) })
	return err
}
