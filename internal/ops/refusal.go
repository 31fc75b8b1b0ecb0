// Package ops is what the services below it share. A command calls a service, and prints the named result that it returns.
package ops

import "fmt"

// Refusal is a mistake in a request, found before anything was changed.
type Refusal struct{ Cause error }

func (r Refusal) Error() string { return r.Cause.Error() }

// Unwrap returns the mistake.
func (r Refusal) Unwrap() error { return r.Cause }

// Refusef returns a Refusal with a new message.
func Refusef(format string, args ...any) error { return Refusal{fmt.Errorf(format, args...)} }
