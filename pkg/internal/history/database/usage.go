package database

import (
	"context"
	"database/sql"
	"slices"
	"strings"
	"time"

	"allot.dev/allot/pkg/internal/history"
)

var dimensionColumns = map[history.Dimension]string{
	history.Day: "day", history.ClusterQueue: "cluster_queue", history.Namespace: "namespace",
	history.LocalQueue: "local_queue", history.User: "user_name", history.Flavor: "flavor",
}

// Usage implements history.Reader.
func (d *Database) Usage(ctx context.Context, scope history.Scope, q history.UsageQuery) (*history.Usage, error) {
	from, to, err := q.Days()
	if err != nil {
		return nil, err
	}
	hours, err := d.hours(ctx, scope, &q)
	if err != nil {
		return nil, err
	}
	waits, err := d.waits(ctx, scope, &q)
	if err != nil {
		return nil, err
	}

	usage := &history.Usage{Hours: hours, Waits: waits}
	if max(len(usage.Hours), len(usage.Waits)) > history.UsageRows {
		usage.Next = q.Offset + history.UsageRows
		usage.Hours = usage.Hours[:min(len(usage.Hours), history.UsageRows)]
		usage.Waits = usage.Waits[:min(len(usage.Waits), history.UsageRows)]
	}
	usage.Gaps, err = d.gaps(ctx, from, to)
	return usage, err
}

func (d *Database) hours(ctx context.Context, scope history.Scope, q *history.UsageQuery) ([]history.Hours, error) {
	var row history.Hours
	var seconds, borrowed float64
	f := usageFilter(scope, q)
	f.equal("resource", string(q.Resource))
	columns, fields := grouping(q.By, &row.Group)
	query := sums(f, "hours", append(columns, "resource"), q.Offset, "sum(seconds)", "sum(borrowed_seconds)")
	fields = append(fields, &row.Resource, &seconds, &borrowed)

	all := []history.Hours{}
	err := each(ctx, d.db, query, f.args, func(rows *sql.Rows) error {
		err := rows.Scan(fields...)
		row.Hours, row.BorrowedHours = seconds/time.Hour.Seconds(), borrowed/time.Hour.Seconds()
		row.OwnHours = max(0, row.Hours-row.BorrowedHours)
		all = append(all, row)
		return err
	})
	return all, err
}

func (d *Database) waits(ctx context.Context, scope history.Scope, q *history.UsageQuery) ([]history.Waits, error) {
	var row history.Waits
	f := usageFilter(scope, q)
	columns, fields := grouping(q.By, &row.Group)
	query := sums(f, "waits", columns, q.Offset,
		"CAST(sum(jobs) AS BIGINT)", "CAST(sum(seconds) AS BIGINT)", "max(longest_seconds)")
	fields = append(fields, &row.Jobs, &row.Seconds, &row.LongestSeconds)

	all := []history.Waits{}
	err := each(ctx, d.db, query, f.args, func(rows *sql.Rows) error {
		err := rows.Scan(fields...)
		all = append(all, row)
		return err
	})
	return all, err
}

func usageFilter(scope history.Scope, q *history.UsageQuery) *filter {
	f := &filter{}
	f.add("day >= " + f.param(q.Since) + " AND day <= " + f.param(q.Until))
	f.within(scope, "day", func(t time.Time) any { return dayOf(t) })
	f.equal("namespace", q.Namespace)
	f.equal("cluster_queue", q.ClusterQueue)
	f.equal("user_name", q.User)
	return f
}

// grouping returns the columns of some dimensions, and the fields of a group to scan them into.
func grouping(by []history.Dimension, g *history.Group) (columns []string, fields []any) {
	fieldOf := map[history.Dimension]*string{
		history.Day: &g.Day, history.ClusterQueue: &g.ClusterQueue, history.Namespace: &g.Namespace,
		history.LocalQueue: &g.LocalQueue, history.User: &g.User, history.Flavor: &g.Flavor,
	}
	for _, dimension := range history.Dimensions {
		if slices.Contains(by, dimension) {
			columns = append(columns, dimensionColumns[dimension])
			fields = append(fields, fieldOf[dimension])
		}
	}
	return columns, fields
}

// sums returns the query for a page of a table's groups, and for one row more.
func sums(f *filter, table string, columns []string, offset int, aggregates ...string) string {
	query := "SELECT " + strings.Join(slices.Concat(columns, aggregates), ", ") + " FROM " + table + f.where()
	if len(columns) == 0 {
		query += " HAVING count(*) > 0"
	} else {
		query += " GROUP BY " + strings.Join(columns, ", ") + " ORDER BY " + strings.Join(columns, ", ")
	}
	return query + " LIMIT " + f.param(history.UsageRows+1) + " OFFSET " + f.param(offset)
}
