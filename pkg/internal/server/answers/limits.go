package answers

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/utils/lru"

	"allot.dev/allot/pkg/internal/analysis/question"
)

// The limits of one replica, which site/questions.md states.
const (
	// userRate is a user's questions a second, after a burst of userBurst.
	userRate, userBurst = 20, 60
	// totalRate is all users' together. A question waits for its turn for at most maxWait.
	totalRate, totalBurst = 100, 100
	maxWait               = 2 * time.Second
	// maxAnswering is how many answers are worked on at a time, and maxUserAnswering how many of one user's.
	maxAnswering, maxUserAnswering = 64, 16
	// timeout is below that of the webhook, so that the caller hears why.
	timeout = 12 * time.Second
	// maxUsers bounds the memory of limits. The one who has been silent longest is forgotten.
	maxUsers = 10_000
)

// limits keeps askers from taking the manager's processor and memory.
type limits struct {
	total *rate.Limiter

	// mu guards what follows, and the users' counts.
	mu        sync.Mutex
	users     *lru.Cache
	answering int
}

type userLimit struct {
	rate      *rate.Limiter
	answering int
}

func newLimits() *limits {
	return &limits{total: rate.NewLimiter(totalRate, totalBurst), users: lru.New(maxUsers)}
}

var errBusy = question.Errorf(question.TooManyRequests,
	"the manager is being asked too many questions; try again in a moment")

// enter waits for a question's turn, or refuses it. After a turn, the caller must call leave.
func (l *limits) enter(ctx context.Context, user string) (leave func(), err error) {
	leave, err = l.count(user)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	if l.total.Wait(ctx) != nil { // at once, if the turn would come too late
		leave()
		return nil, errBusy
	}
	return leave, nil
}

func (l *limits) count(user string) (leave func(), err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	value, _ := l.users.Get(user)
	own, _ := value.(*userLimit)
	if own == nil {
		own = &userLimit{rate: rate.NewLimiter(userRate, userBurst)}
		l.users.Add(user, own)
	}

	switch {
	case own.answering >= maxUserAnswering || !own.rate.Allow():
		return nil, question.Errorf(question.TooManyRequests,
			"you may ask %d questions a second, and %d at a time; try again in a moment", userRate, maxUserAnswering)
	case l.answering >= maxAnswering:
		return nil, errBusy
	}
	l.answering++
	own.answering++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.answering--
		own.answering--
	}, nil
}
