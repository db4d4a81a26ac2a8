// Package backfill is the policy that lets short jobs pass a large one that waits, without delaying it.
//
// In a queue that asks for it, the workload that is first in line books quota: the policy works out, from the time
// limits of what runs, when it can start. Any other workload may start now if it will be gone by then, or takes only
// what the booking can spare. The express lane lets short jobs go further, and delay a booking by a bounded time.
//
// Invariant: no workload that starts behind a booking makes it later, except through the express lane. Every round
// derives the bookings anew from what runs and what waits, so none can be stale, and none is stored.
//
// booking.go makes the bookings, on the timeline of timeline.go. candidates.go chooses whom to put forward, restrict.go
// keeps plans off what is booked, and reasons.go says what is promised. site/backfill.md has the user's view.
package backfill
