package database

import (
	"context"
	"database/sql"
	"time"

	"allot.dev/allot/pkg/internal/history"
	"allot.dev/allot/pkg/internal/history/outbox"
)

// totalKey tells the totals of one day apart.
type totalKey struct{ clusterQueue, namespace, localQueue, flavor, resource string }

// addTotal brings a total's hours up to its new value, whatever the database has had of it before.
//
//	0 ──────── had ──────── Before ──────── After
//	   stored      missed:         the users'
//	               no user's
//
// If it has had more than Before, as when two replicas saw the record at different times, the users get the rest in
// proportion. So the hours always add up to the total.
func (t *transaction) addTotal(ctx context.Context, total *outbox.Total) error {
	day, err := time.Parse(time.DateOnly, total.Day)
	if err != nil || day.Before(t.prunedBefore) {
		return nil //nolint:nilerr // the schema of UsageRecords lets no other day in
	}
	totals, err := t.totalsOf(ctx, total.Day)
	if err != nil {
		return err
	}
	key := totalKey{
		text(total.ClusterQueue), text(total.Namespace), text(total.LocalQueue),
		text(total.Flavor), text(total.Resource),
	}
	had := totals[key]
	if total.After <= had {
		return nil
	}

	known := max(had, total.Before)
	if len(total.Users) == 0 {
		known = total.After
	}
	if known > had {
		if err := t.addUnattributed(ctx, day, key, known-had); err != nil {
			return err
		}
	}
	for _, share := range total.Users {
		part := (total.After - known) / (total.After - total.Before)
		if err := t.addHours(ctx, total.Day, key, share.User, share.Seconds*part, share.Borrowed*part); err != nil {
			return err
		}
	}

	totals[key] = total.After
	return t.exec(ctx, `
		INSERT INTO totals VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (day, cluster_queue, namespace, local_queue, flavor, resource)
		DO UPDATE SET seconds = excluded.seconds`,
		total.Day, key.clusterQueue, key.namespace, key.localQueue, key.flavor, key.resource, total.After)
}

func (t *transaction) totalsOf(ctx context.Context, day string) (map[totalKey]float64, error) {
	if totals, read := t.totals[day]; read {
		return totals, nil
	}
	totals := map[totalKey]float64{}
	t.totals[day] = totals
	const query = `SELECT cluster_queue, namespace, local_queue, flavor, resource, seconds FROM totals WHERE day = $1`
	return totals, each(ctx, t.tx, query, []any{day}, func(rows *sql.Rows) error {
		var key totalKey
		var seconds float64
		err := rows.Scan(&key.clusterQueue, &key.namespace, &key.localQueue, &key.flavor, &key.resource, &seconds)
		totals[key] = seconds
		return err
	})
}

func (t *transaction) addUnattributed(ctx context.Context, day time.Time, key totalKey, seconds float64) error {
	// That the days before the history began have no users needs no saying.
	if end := day.AddDate(0, 0, 1); end.After(t.began) {
		if err := t.addGap(ctx, history.Unattributed, day, end); err != nil {
			return err
		}
	}
	return t.addHours(ctx, dayOf(day), key, "", seconds, 0)
}

func (t *transaction) addHours(
	ctx context.Context, day string, key totalKey, user string, seconds, borrowed float64,
) error {
	return t.exec(ctx, `
		INSERT INTO hours VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
		ON CONFLICT (day, cluster_queue, namespace, local_queue, flavor, resource, user_name) DO UPDATE SET
			seconds = hours.seconds + excluded.seconds,
			borrowed_seconds = hours.borrowed_seconds + excluded.borrowed_seconds`,
		day, key.clusterQueue, key.namespace, key.localQueue, key.flavor, key.resource, text(user), seconds, borrowed)
}
