package database

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"allot.dev/allot/pkg/internal/history"
	"allot.dev/allot/pkg/internal/history/outbox"
)

// transaction is one that writes. Its statements are prepared once each.
type transaction struct {
	tx       *sql.Tx
	prepared map[string]*sql.Stmt
	// began and prunedBefore are the state's.
	began, prunedBefore time.Time
	// totals has the rows of that table, for the days that have been read.
	totals map[string]map[totalKey]float64
}

// write runs work in a transaction, once all others that write have ended.
func (d *Database) write(ctx context.Context, work func(*transaction) error) error {
	tx, err := d.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // which does nothing after a commit

	var began, prunedBefore int64
	const lock = `UPDATE state SET began = began RETURNING began, pruned_before`
	if err := tx.QueryRowContext(ctx, lock).Scan(&began, &prunedBefore); err != nil {
		return err
	}
	t := &transaction{
		tx: tx, prepared: map[string]*sql.Stmt{}, totals: map[string]map[totalKey]float64{},
		began: time.Unix(began, 0), prunedBefore: time.Unix(prunedBefore, 0),
	}
	if err := work(t); err != nil {
		return err
	}
	return tx.Commit()
}

func (t *transaction) statement(ctx context.Context, query string) (*sql.Stmt, error) {
	if t.prepared[query] == nil {
		statement, err := t.tx.PrepareContext(ctx, query)
		if err != nil {
			return nil, err
		}
		t.prepared[query] = statement
	}
	return t.prepared[query], nil
}

func (t *transaction) exec(ctx context.Context, query string, args ...any) error {
	statement, err := t.statement(ctx, query)
	if err == nil {
		_, err = statement.ExecContext(ctx, args...)
	}
	return err
}

// Add stores a batch, wholly or not at all. Adding one again changes nothing.
// Stored is when the API server stored it, and next when it stored the one that follows, or zero if none does.
func (d *Database) Add(ctx context.Context, batch *outbox.Batch, stored, next time.Time) error {
	return d.write(ctx, func(t *transaction) error {
		if stored.Before(t.began) {
			t.began = stored
		}
		for i := range batch.Parts {
			if err := t.addPart(ctx, &batch.Parts[i]); err != nil {
				return err
			}
		}
		for i := range batch.Totals {
			if err := t.addTotal(ctx, &batch.Totals[i]); err != nil {
				return err
			}
		}
		for _, gap := range batch.Gaps {
			if gap.From == nil || gap.To == nil {
				continue
			}
			if err := t.addGap(ctx, gap.Reason, gap.From.Time, gap.To.Time); err != nil {
				return err
			}
		}
		return t.exec(ctx, `UPDATE state SET began = $1, latest = $2, behind_since = $3`,
			t.began.Unix(), stored.Unix(), max(0, next.Unix()))
	})
}

// CaughtUp says that the outbox is empty. It also shows whether the database answers.
func (d *Database) CaughtUp(ctx context.Context) error {
	_, err := d.db.ExecContext(ctx, `UPDATE state SET behind_since = 0 WHERE behind_since <> 0`)
	return err
}

func (t *transaction) addGap(ctx context.Context, reason history.GapReason, from, to time.Time) error {
	const insert = `INSERT INTO gaps VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`
	return t.exec(ctx, insert, text(reason), from.Unix(), to.Unix())
}

func (t *transaction) addPart(ctx context.Context, part *outbox.Part) error {
	stored, err := t.partsOf(ctx, &part.Job)
	if err != nil {
		return err
	}
	hadStarted := len(stored) > 0 && stored.job().Started != nil
	all, changed := stored.with(part)
	if !changed {
		return nil
	}
	encoded, err := json.Marshal(all)
	if err != nil {
		return err
	}

	job := all.job()
	err = t.exec(ctx, `
		INSERT INTO jobs VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)
		ON CONFLICT (uid, namespace) DO UPDATE SET
			kind = excluded.kind, name = excluded.name, array_name = excluded.array_name,
			user_name = excluded.user_name, cluster_queue = excluded.cluster_queue, local_queue = excluded.local_queue,
			outcome = excluded.outcome, submitted = excluded.submitted, ended = excluded.ended,
			wait_seconds = excluded.wait_seconds, run_seconds = excluded.run_seconds, parts = excluded.parts`,
		text(job.UID), text(job.Namespace), text(job.Kind), text(job.Name), text(job.Array), text(job.User),
		text(job.ClusterQueue), text(job.LocalQueue), text(job.Outcome), job.Submitted.Unix(), job.Ended.Unix(),
		job.WaitSeconds, job.RunSeconds, string(encoded))
	if err != nil || hadStarted || job.Started == nil {
		return err
	}
	return t.addWait(ctx, &job)
}

func (t *transaction) partsOf(ctx context.Context, job *history.Job) (stored parts, err error) {
	statement, err := t.statement(ctx, `SELECT parts FROM jobs WHERE uid = $1 AND namespace = $2`)
	if err != nil {
		return nil, err
	}
	var encoded []byte
	err = statement.QueryRowContext(ctx, text(job.UID), text(job.Namespace)).Scan(&encoded)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	err = json.Unmarshal(encoded, &stored)
	return stored, err
}

func (t *transaction) addWait(ctx context.Context, job *history.Job) error {
	flavor := ""
	if len(job.Flavors) > 0 {
		flavor = job.Flavors[0]
	}
	return t.exec(ctx, `
		INSERT INTO waits VALUES ($1, $2, $3, $4, $5, $6, 1, $7, $7)
		ON CONFLICT (day, cluster_queue, namespace, local_queue, flavor, user_name) DO UPDATE SET
			jobs = waits.jobs + 1, seconds = waits.seconds + excluded.seconds,
			longest_seconds = CASE WHEN excluded.seconds > waits.longest_seconds
				THEN excluded.seconds ELSE waits.longest_seconds END`,
		dayOf(job.Started.Time), text(job.ClusterQueue), text(job.Namespace), text(job.LocalQueue), text(flavor),
		text(job.User), job.WaitSeconds)
}

func dayOf(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// Prune deletes what is older than so many months, by whole days.
//
// The age goes by the earlier of two clocks: this machine's, and the API server's when it stored the last batch. So one
// clock that jumps ahead deletes nothing.
func (d *Database) Prune(ctx context.Context, now time.Time, months int) error {
	return d.write(ctx, func(t *transaction) error {
		var latest int64
		if err := t.tx.QueryRowContext(ctx, `SELECT latest FROM state`).Scan(&latest); err != nil {
			return err
		}
		before := time.Unix(min(latest, now.Unix()), 0).UTC().AddDate(0, -months, 0).Truncate(24 * time.Hour)
		if !before.After(t.prunedBefore) {
			return nil
		}
		return errors.Join(
			t.exec(ctx, `DELETE FROM jobs WHERE ended < $1`, before.Unix()),
			t.exec(ctx, `DELETE FROM gaps WHERE ended < $1`, before.Unix()),
			t.exec(ctx, `DELETE FROM totals WHERE day < $1`, dayOf(before)),
			t.exec(ctx, `DELETE FROM hours WHERE day < $1`, dayOf(before)),
			t.exec(ctx, `DELETE FROM waits WHERE day < $1`, dayOf(before)),
			t.exec(ctx, `UPDATE state SET pruned_before = $1`, before.Unix()))
	})
}
