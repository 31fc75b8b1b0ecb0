package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/policy"
)

// A control table is kept far too long at controlFactor times the data's period, and controlSlack more.
const (
	controlFactor = 5
	controlSlack  = 7 * 24 * time.Hour
)

func init() {
	checks = append(checks, Check{"obstacle", obstacles}, Check{"control-period", longControlPeriods},
		Check{"archive", unwritableArchive})
}

func obstacles(_ context.Context, e *Exam) (findings []Finding, _ error) {
	for _, rule := range e.Rules {
		for _, obstacle := range rule.Obstacles {
			if evidence, remedy := SplitRemedy(obstacle); !strings.HasPrefix(remedy, "GRANT ") {
				findings = append(findings, Finding{Severity: Problem, Subject: "rule " + rule.Name, Summary: "it cannot run", Evidence: evidence, Remedy: remedy})
			}
		}
	}
	return findings, nil
}

// SplitRemedy splits a message of the form "cause: remedy".
func SplitRemedy(message string) (cause, remedy string) {
	if i := strings.LastIndex(message, ": "); i >= 0 {
		return message[:i], message[i+2:]
	}
	return message, "remove the cause"
}

func kept(rule *plan.Rule) time.Duration { return rule.AsOf.Sub(rule.Cutoff) }

func longControlPeriods(_ context.Context, e *Exam) (findings []Finding, _ error) {
	longest := e.LongestDataRule()
	for _, rule := range e.Rules {
		if rule.Branch == policy.BranchControl {
			findings = append(findings, KeptFarLonger(rule, longest)...)
		}
	}
	return findings, nil
}

// LongestDataRule returns the rule outside the control branch that has the longest period, or nil if there is no telling.
func (e *Exam) LongestDataRule() (longest *plan.Rule) {
	for _, rule := range e.Rules {
		if rule.Branch == policy.BranchControl {
			continue
		}
		if rule.Keep.PerRow != nil {
			return nil // the data may be kept for any time
		}
		if !rule.Keep.Period.IsZero() && (longest == nil || kept(rule) > kept(longest)) {
			longest = rule
		}
	}
	return longest
}

// KeptFarLonger returns advice if a control rule's period is out of proportion to that of the data, which may be nil.
func KeptFarLonger(control, data *plan.Rule) []Finding {
	if data == nil || kept(control)/controlFactor < kept(data) || kept(control)-kept(data) < controlSlack {
		return nil
	}
	return []Finding{{
		Severity: Advice, Subject: "rule " + control.Name, Summary: "a control table is kept far longer than the data that it guards",
		Evidence: fmt.Sprintf("%s is kept for %s, and that data for no longer than %s (rule %s)", control.Table(), control.Keep.Period, data.Keep.Period, data.Name),
		Remedy: fmt.Sprintf("at %s:%d, lower the period to %s, or to the longest time after which a sender repeats itself",
			control.At.File, control.At.Line, data.Keep.Period),
	}}
}

func unwritableArchive(ctx context.Context, e *Exam) ([]Finding, error) {
	if e.Policy.Archive.URL == "" {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	files, err := archive.OpenWriter(ctx, e.Policy, e.book)
	if err == nil && e.book != nil {
		err = files.CheckInStep(ctx, "")
	}
	if archive.IsRefusal(err) {
		cause, remedy, _ := strings.Cut(err.Error(), ": ")
		return []Finding{{Severity: Problem, Subject: "the archive", Summary: "it cannot be written", Evidence: cause, Remedy: remedy}}, nil
	}
	if err == nil && !e.SparesArchive {
		probe := "_probe-" + rand.Text()
		if err = files.Store.Put(ctx, probe, strings.NewReader("ebb doctor")); err == nil {
			overwrite := files.Store.Put(ctx, probe, strings.NewReader("ebb doctor, again"))
			err = files.Store.Remove(ctx, probe)
			if overwrite != nil && !errors.Is(overwrite, storage.ErrUnavailable) {
				return []Finding{{
					Severity: Problem, Subject: "the archive", Summary: "its files cannot be overwritten", Evidence: overwrite.Error(),
					Remedy: "ebb rewrites manifests and " + archive.OwnerKey + ", so use a store that locks versions and not names, or locks nothing",
				}}, nil
			}
			err = cmp.Or(overwrite, err)
		}
	}
	if err != nil && !errors.Is(err, storage.ErrStillThere) {
		at := e.Policy.Archive.At
		return []Finding{{
			Severity: Problem, Subject: "the archive", Summary: "it cannot be written", Evidence: err.Error(),
			Remedy: fmt.Sprintf("let the worker's account read, write and remove files there, or change archive.url at %s:%d", at.File, at.Line),
		}}, nil
	}
	return nil, nil
}
