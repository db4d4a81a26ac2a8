package answers

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"allot.dev/allot/pkg/internal/analysis/question"
)

func TestOneUsersRateLeavesTheOthersTheirs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		l := newLimits()
		ask := func(user string) question.Failure {
			leave, err := l.enter(t.Context(), limitedAs(user))
			if err == nil {
				leave()
			}
			return question.FailureOf(err)
		}
		for i := range userBurst {
			g.Expect(ask(fmt.Sprint("system:serviceaccount:team:", "account-", i))).To(BeEmpty())
		}
		g.Expect(ask("system:serviceaccount:team:new")).To(Equal(question.TooManyRequests))
		g.Expect(ask("ada")).To(BeEmpty())
		time.Sleep(time.Second)
		g.Expect(ask("system:serviceaccount:team:new")).To(BeEmpty())
	})
}

func TestOnlySoManyAnswersAreWorkedOnAtATime(t *testing.T) {
	g := NewWithT(t)
	l := newLimits()
	var leave func()
	for i := range maxAnswering {
		user := fmt.Sprint("user-", i/maxUserAnswering)
		var err error
		leave, err = l.count(user)
		g.Expect(err).NotTo(HaveOccurred())
		if (i+1)%maxUserAnswering == 0 {
			g.Expect(l.count(user)).Error().To(MatchError(ContainSubstring("16 at a time")))
		}
	}
	g.Expect(l.count("ada")).Error().To(MatchError(errBusy))
	leave()
	g.Expect(l.count("ada")).NotTo(BeNil())
}
