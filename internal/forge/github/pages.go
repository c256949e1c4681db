package github

import (
	"context"
	"fmt"
	"net/http"

	gh "github.com/google/go-github/v60/github"
)

const (
	pageSize = 100
	maxPages = 30
)

// listing is a list, or as much of it as the cap on pages let through.
type listing[T any] struct {
	items []T
	cut   bool
}

// list reads up to limit pages.
func list[T any](limit int, read func(gh.ListOptions) ([]T, *gh.Response, error)) (listing[T], error) {
	var all []T
	for page := 1; page <= limit; page++ {
		items, resp, err := read(gh.ListOptions{Page: page, PerPage: pageSize})
		if err != nil {
			return listing[T]{}, err
		}
		all = append(all, items...)
		// A full page keeps its ETag when a next one appears, so the saved
		// links are no proof that it is the last.
		if resp.NextPage == 0 && len(items) != pageSize {
			return listing[T]{items: all}, nil
		}
	}
	return listing[T]{items: all, cut: true}, nil
}

// listPath is list for items whose fields go-github v60 does not know.
func listPath[T any](ctx context.Context, c *client, path string) (listing[T], error) {
	return list(maxPages, func(o gh.ListOptions) ([]T, *gh.Response, error) {
		var page []T
		resp, err := c.call(ctx, http.MethodGet, fmt.Sprintf("%s?page=%d&per_page=%d", path, o.Page, o.PerPage), nil, &page)
		return page, resp, err
	})
}
