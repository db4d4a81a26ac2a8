package database

import (
	"context"
	"database/sql"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"allot.dev/allot/pkg/internal/history"
)

// usualDelay is more than a batch waits while all is well.
const usualDelay = 30 * time.Second

// gaps returns those that overlap a time, oldest first. If from is zero, the question is about whatever there is,
// and so is not told when the history begins.
func (d *Database) gaps(ctx context.Context, from, to time.Time) (gaps []history.Gap, err error) {
	at := func(seconds int64) *metav1.Time { return new(metav1.NewTime(time.Unix(seconds, 0).UTC())) }
	var began, prunedBefore, behindSince int64
	const state = `SELECT began, pruned_before, behind_since FROM state`
	if err := d.db.QueryRowContext(ctx, state).Scan(&began, &prunedBefore, &behindSince); err != nil {
		return nil, err
	}
	if kept := max(began, prunedBefore); !from.IsZero() && from.Unix() < kept {
		gaps = append(gaps, history.Gap{To: at(kept), Reason: history.NotKept})
	}

	const query = `SELECT reason, began, ended FROM gaps WHERE ended >= $1 AND began < $2 ORDER BY began, ended`
	err = each(ctx, d.db, query, []any{from.Unix() + 1, to.Unix()}, func(rows *sql.Rows) error {
		var reason history.GapReason
		var began, ended int64
		err := rows.Scan(&reason, &began, &ended)
		gaps = join(gaps, history.Gap{From: at(began), To: at(ended), Reason: reason})
		return err
	})

	if behindSince > 0 && behindSince < to.Unix() && time.Since(at(behindSince).Time) > usualDelay {
		gaps = append(gaps, history.Gap{From: at(behindSince), Reason: history.CatchingUp})
	}
	for i := range gaps {
		gaps[i].Message = gaps[i].Describe()
	}
	return gaps, err
}

// join adds a gap that begins no earlier than the others, or lengthens one of its reason that it touches.
func join(gaps []history.Gap, next history.Gap) []history.Gap {
	at := slices.IndexFunc(gaps, func(g history.Gap) bool { return g.Reason == next.Reason && !g.To.Before(next.From) })
	if at < 0 {
		return append(gaps, next)
	}
	if gaps[at].To.Before(next.To) {
		gaps[at].To = next.To
	}
	return gaps
}
