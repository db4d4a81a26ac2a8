package question

import (
	"context"
	"time"

	"allot.dev/allot/pkg/internal/history"
)

// The topics that the manager answers from the history. They fail with HistoryOff or HistoryDown if it cannot.
var (
	HistoryTopic = Topic[history.JobsQuery, history.JobList]{"history"}
	UsageTopic   = Topic[history.UsageQuery, history.Usage]{"usage"}
)

// AskHistory asks for a page of ended jobs.
func (c *Client) AskHistory(ctx context.Context, query history.JobsQuery) (*history.JobList, error) {
	return Ask(ctx, c, HistoryTopic, query)
}

// AskWholeHistory asks page after page, until it has that many jobs or, for 0, all. They must be sorted by their ends.
func (c *Client) AskWholeHistory(ctx context.Context, query history.JobsQuery, most int) (*history.JobList, error) {
	var whole *history.JobList
	for got := 0; whole == nil || whole.Next != nil && got != most; got = len(whole.Jobs) {
		query.Limit = history.MaxJobs
		if most > 0 {
			query.Limit = min(query.Limit, most-got)
		}
		page, err := askPatiently(ctx, c, HistoryTopic, query)
		if err != nil {
			return nil, err
		}
		if whole == nil {
			whole = page
		} else {
			whole.Jobs = append(whole.Jobs, page.Jobs...)
			whole.Next = page.Next
		}
		query.After = page.Next
	}
	return whole, nil
}

// AskUsage asks for every page of the hours and waits of some days.
func (c *Client) AskUsage(ctx context.Context, query history.UsageQuery) (*history.Usage, error) {
	whole, err := askPatiently(ctx, c, UsageTopic, query)
	if err != nil {
		return nil, err
	}
	for whole.Next > 0 {
		query.Offset = whole.Next
		page, err := askPatiently(ctx, c, UsageTopic, query)
		if err != nil {
			return nil, err
		}
		whole.Hours = append(whole.Hours, page.Hours...)
		whole.Waits = append(whole.Waits, page.Waits...)
		whole.Next = page.Next
	}
	return whole, nil
}

// askPatiently is Ask for one of many pages, which may well use up the caller's rate.
func askPatiently[P, A any](ctx context.Context, c *Client, topic Topic[P, A], parameters P) (*A, error) {
	const attempts = 10
	for attempt := 1; ; attempt++ {
		answer, err := Ask(ctx, c, topic, parameters)
		if FailureOf(err) != TooManyRequests || attempt == attempts {
			return answer, err
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
