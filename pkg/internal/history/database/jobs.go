package database

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"allot.dev/allot/pkg/internal/history"
)

// pageBytes ends a page early, so that it fits in an answer.
const pageBytes = 800 << 10

var sortColumns = map[history.SortKey]string{
	history.ByEnd: "ended", history.BySubmission: "submitted", history.ByName: "name", history.ByUser: "user_name",
	history.ByOutcome: "outcome", history.ByWait: "wait_seconds", history.ByRunTime: "run_seconds",
}

// Jobs implements history.Reader.
func (d *Database) Jobs(ctx context.Context, scope history.Scope, q history.JobsQuery) (*history.JobList, error) {
	list := &history.JobList{Jobs: []history.Job{}}
	f := jobsFilter(scope, &q)
	if q.After == nil {
		count := d.db.QueryRowContext(ctx, "SELECT count(*) FROM jobs"+f.where(), f.args...)
		if err := count.Scan(&list.Total); err != nil {
			return nil, err
		}
	}

	q.Sort, q.Limit = cmp.Or(q.Sort, history.ByEnd), cmp.Or(q.Limit, history.DefaultJobs)
	found, err := d.page(ctx, f, &q)
	if err != nil {
		return nil, err
	}
	size := 0
	for _, job := range found[:min(len(found), q.Limit)] {
		if err := d.namePreemptors(ctx, &job); err != nil {
			return nil, err
		}
		encoded, err := json.Marshal(&job)
		if err != nil {
			return nil, err
		}
		size += len(encoded)
		if size > pageBytes && len(list.Jobs) > 0 {
			break
		}
		list.Jobs = append(list.Jobs, job)
	}
	if len(list.Jobs) < len(found) && q.Sort == history.ByEnd {
		last := &list.Jobs[len(list.Jobs)-1]
		list.Next = &history.Cursor{Ended: last.Ended, UID: last.UID}
	}

	never := metav1.Unix(1<<40, 0)
	list.Gaps, err = d.gaps(ctx, ptr.Deref(q.Since, metav1.Time{}).Time, ptr.Deref(q.Until, never).Time)
	return list, err
}

var likeEscapes = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

func jobsFilter(scope history.Scope, q *history.JobsQuery) *filter {
	f := &filter{}
	f.within(scope, "ended", func(t time.Time) any { return t.Unix() })
	f.equal("namespace", q.Namespace)
	f.equal("cluster_queue", q.ClusterQueue)
	f.equal("local_queue", q.LocalQueue)
	f.equal("user_name", q.User)
	f.equal("uid", string(q.UID))
	f.equal("lower(kind)", strings.ToLower(q.Kind))
	if q.Mine {
		among(f, "user_name", scope.Users)
	}
	if len(q.Outcomes) > 0 {
		among(f, "outcome", q.Outcomes)
	}
	if q.Name != "" {
		f.add(fmt.Sprintf("(name = %[1]s OR array_name = %[1]s)", f.param(text(q.Name))))
	}
	if q.Search != "" {
		pattern := f.param("%" + likeEscapes.Replace(text(q.Search)) + "%")
		f.add(fmt.Sprintf(
			`(lower(name) LIKE lower(%[1]s) ESCAPE '\' OR lower(user_name) LIKE lower(%[1]s) ESCAPE '\')`, pattern))
	}
	if q.Since != nil {
		f.add("ended >= " + f.param(q.Since.Unix()))
	}
	if q.Until != nil {
		f.add("ended < " + f.param(q.Until.Unix()))
	}
	return f
}

// page returns the jobs of a page, and one more if there is one.
func (d *Database) page(ctx context.Context, f *filter, q *history.JobsQuery) (found []history.Job, err error) {
	direction, beyond := "DESC", "<"
	if q.Ascending {
		direction, beyond = "ASC", ">"
	}
	if q.After != nil {
		ended, uid := f.param(q.After.Ended.Unix()), f.param(text(q.After.UID))
		f.add(fmt.Sprintf("(ended, uid) %s (%s, %s)", beyond, ended, uid))
	}
	order := fmt.Sprintf(" ORDER BY %[1]s %[2]s, uid %[2]s", sortColumns[q.Sort], direction)
	query := "SELECT parts FROM jobs" + f.where() + order
	query += " LIMIT " + f.param(q.Limit+1) + " OFFSET " + f.param(q.Offset)

	err = each(ctx, d.db, query, f.args, func(rows *sql.Rows) error {
		var encoded []byte
		var stored parts
		if err := rows.Scan(&encoded); err != nil {
			return err
		}
		if err := json.Unmarshal(encoded, &stored); err != nil {
			return err
		}
		job := stored.job()
		if !q.Runs {
			job.Runs = nil
		}
		found = append(found, job)
		return nil
	})
	return found, err
}

// namePreemptors names those that had gone by the time of the job's record.
func (d *Database) namePreemptors(ctx context.Context, job *history.Job) error {
	for _, run := range job.Runs {
		p := run.Preemptor
		if p == nil || p.UID == "" || p.Name != "" {
			continue
		}
		const query = `SELECT kind, namespace, name, user_name FROM jobs WHERE uid = $1`
		err := d.db.QueryRowContext(ctx, query, text(p.UID)).Scan(&p.Kind, &p.Namespace, &p.Name, &p.User)
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
	}
	return nil
}
