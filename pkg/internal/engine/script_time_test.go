package engine_test

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/datadriven"
	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
)

func (s *script) duration(text string) model.Duration {
	return model.Duration(must(time.ParseDuration(text))(s.t))
}

func (s *script) policy(queue string, settings []string) {
	p := &model.QueuePolicy{ClusterQueue: queue}
	for _, setting := range settings {
		switch key, value, _ := strings.Cut(setting, "="); key {
		case "backfill":
			p.Backfill = true
		case "express":
			p.ExpressLimit = s.duration(value)
		case "minimum":
			p.MinimumRuntime = s.duration(value)
		case "fair":
			p.Users.FairShare = true
		case "each":
			p.Users.Limits = s.limits(value)
		case "user":
			parts := strings.SplitN(value, ":", 3)
			override := model.UserOverride{Name: parts[0], Weight: s.amount("", parts[1]+"G")}
			if len(parts) == 3 {
				override.Limits = s.limits(parts[2])
			}
			p.Users.Overrides = append(p.Users.Overrides, override)
		case "slice":
			p.TimeSlice = s.duration(value)
		case "ageing":
			parts := strings.Split(value, ":")
			p.Ageing = model.Ageing{Every: s.duration(parts[0]), By: s.number(parts[1]), UpTo: s.number(parts[2])}
		case "hold", "warn":
			parts := strings.Split(value, ":")
			flavor, name, named := strings.Cut(parts[0], "/")
			if !named {
				flavor, name = "", parts[0]
			}
			p.Budgets = append(p.Budgets, model.Budget{
				Flavor: flavor, Resource: corev1.ResourceName(name), Hours: must(strconv.ParseFloat(parts[1], 64))(s.t),
				Period: model.Period(parts[2]), Hold: key == "hold",
			})
		default:
			s.t.Fatalf("unknown setting %q", setting)
		}
	}
	s.send(p)
}

func (s *script) limits(text string) []model.Request {
	name, amount, _ := strings.Cut(text, ":")
	return []model.Request{{Resource: corev1.ResourceName(name), Amount: s.amount(corev1.ResourceName(name), amount)}}
}

func (s *script) users(queue string) (lines []string) {
	for _, u := range s.engine.Users(queue) {
		lines = append(lines, fmt.Sprintf("%s: share %.2f, %d running, %d waiting", u.Name, u.Share, u.Running, u.Waiting))
	}
	order := s.engine.Order(queue)
	return append(lines, fmt.Sprint("next: ", order[:min(len(order), 4)]))
}

func (s *script) playOut() (lines []string) {
	p := newPlayer(s.cluster)
	p.onStep = func(out model.Output) {
		for _, line := range describe(out.Decisions) {
			lines = append(lines, s.now.Stamp()+" "+line)
		}
	}
	p.playUntil(model.Forever)
	return lines
}

func (s *script) estimates(jobs []datadriven.CmdArg) (lines []string) {
	for _, job := range jobs {
		if x := s.engine.Estimate(model.WorkloadID(job.Key)); x.Start == model.Forever {
			lines = append(lines, fmt.Sprintf("%s: unknown because of %v", job.Key, x.Unlimited))
		} else {
			lines = append(lines, fmt.Sprintf("%s: %s", job.Key, x.Start.Stamp()))
		}
	}
	return lines
}
