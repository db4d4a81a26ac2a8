package loop

import "allot.dev/allot/pkg/internal/runtime/store"

// WatchWhile keeps the tables current while wanted returns true, and empty otherwise.
// wanted runs in a task, so it is asked again when anything that it read in the store changes.
func (l *Loop) WatchWhile(wanted func() bool, tables ...store.Objects) {
	watched := false
	l.Spawner(tables[0].Resource().Kind.Kind+" watch", func(store.Key) Task {
		return func(*Turn) bool {
			want := wanted()
			for _, table := range tables {
				if want && !watched {
					l.WatchOptional(table)
				} else if watched && !want {
					l.Unwatch(table)
					table.Replace(nil, "")
				}
			}
			watched = want
			return true
		}
	}).Ensure(store.Key{})
}
