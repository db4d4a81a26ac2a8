package live

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/controller"
	"allot.dev/allot/pkg/internal/object/config"
)

const (
	// A picture of a cluster that has changed is used for changedAge for each job, and at most maxChangedAge. That is
	// about ten times what it takes to work it out. If nothing has changed, it is used ten times as long.
	changedAge, maxChangedAge = 50 * time.Microsecond, time.Second
	unchangedFactor           = 10
	// idleAge is when a picture that nobody asks about is dropped, to free its memory.
	idleAge = time.Minute

	// While jobs start and end, a question waits for a pause of lull, or for maxDelay. The API server and the manager
	// are then free for the writes that a start takes.
	lull, maxDelay = 25 * time.Millisecond, 75 * time.Millisecond

	// largeCluster is the number of jobs from which explanations draw on a budget of time: so many milliseconds a
	// second, of which so many may be saved up.
	largeCluster                = 1000
	budgetRate, budgetAllowance = 150, 3000
)

// Manager answers questions. Any goroutine may use it.
type Manager struct {
	roster      *roster
	controllers *controller.Controllers
	options     config.Options
	// inspect calls read on the loop's goroutine.
	inspect func(ctx context.Context, read func()) error
	// cluster reads the nodes and whole pods, which the store does not keep.
	cluster client.Client
	nodes   nodeCache
	surveys surveyCache

	// explaining lets one explanation be worked out at a time, and budget limits how much of the time that is.
	explaining *semaphore.Weighted
	budget     *rate.Limiter

	// mu guards what follows, and is held while a picture is taken.
	mu     sync.Mutex
	latest *picture
	idle   *time.Timer
}

// New must be called before the controllers' loop starts. The client must share no rate limit with that loop.
func New(
	controllers *controller.Controllers, options config.Options, cluster client.Client,
	inspect func(ctx context.Context, read func()) error,
) *Manager {
	m := &Manager{
		roster: newRoster(controllers, options.Resources), controllers: controllers, options: options,
		inspect: inspect, cluster: cluster,
		explaining: semaphore.NewWeighted(1), budget: rate.NewLimiter(budgetRate, budgetAllowance),
	}
	m.idle = time.AfterFunc(idleAge, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.latest = nil
	})
	return m
}

// picture returns one that is recent enough for a list.
func (m *Manager) picture(ctx context.Context) (*picture, error) {
	m.awaitLull()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.idle.Reset(idleAge)
	if p := m.latest; p != nil {
		maxAge := p.maxChangedAge()
		if p.version == m.roster.version.Load() {
			maxAge *= unchangedFactor
		}
		if time.Since(p.taken) < maxAge {
			return p, nil
		}
	}

	var state state
	if err := m.inspect(ctx, func() { state = m.roster.copyState() }); err != nil {
		return nil, errAway
	}
	m.latest = newPicture(&state, m.options, m.latest)
	return m.latest, nil
}

func (m *Manager) awaitLull() {
	for began := time.Now(); time.Since(began) < maxDelay; {
		last := m.roster.activeAt.Load()
		if last == nil || time.Since(*last) >= lull {
			return
		}
		time.Sleep(lull - time.Since(*last))
	}
}

var errAway = question.Errorf(question.ManagerAway, "the manager is still reading the cluster; try again in a moment")

// pictureAfter returns one that has every change up to now. If it must, it waits until a new one is due, so that no
// asker can have pictures taken more often.
func (m *Manager) pictureAfter(ctx context.Context, outdated *picture) (*picture, error) {
	if outdated.version == m.roster.version.Load() {
		return outdated, nil
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(outdated.maxChangedAge() - time.Since(outdated.taken)):
		return m.picture(ctx)
	}
}

// withinBudget does the work of an explanation when its turn comes.
func (m *Manager) withinBudget(ctx context.Context, p *picture, work func() error) error {
	busy := question.Errorf(question.TooManyRequests,
		"too many explanations are being asked for; try again in a moment")
	if m.explaining.Acquire(ctx, 1) != nil {
		return busy
	}
	defer m.explaining.Release(1)
	if len(p.jobs) < largeCluster {
		return work()
	}

	if m.budget.Wait(ctx) != nil {
		return busy
	}
	began := time.Now()
	defer func() { m.budget.ReserveN(time.Now(), min(int(time.Since(began).Milliseconds()), budgetAllowance)) }()
	return work()
}
