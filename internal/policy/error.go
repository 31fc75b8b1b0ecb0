package policy

import (
	"errors"
	"fmt"

	"github.com/ebb/ebb/internal/yamlfile"
)

// Position is a line of a policy file.
type Position struct {
	File string
	Line int
}

// Error is a mistake in the policy or in the call. Nothing has been touched when one is returned.
type Error struct {
	At      Position
	Message string
}

func (e *Error) Error() string {
	switch {
	case e.At.File == "":
		return e.Message
	case e.At.Line == 0:
		return fmt.Sprintf("%s: %s", e.At.File, e.Message)
	}
	return fmt.Sprintf("%s:%d: %s", e.At.File, e.At.Line, e.Message)
}

// Errorf returns an *Error at this position.
func (p Position) Errorf(format string, args ...any) error {
	return &Error{At: p, Message: fmt.Sprintf(format, args...)}
}

// InFile turns a mistake in a file's YAML into an *Error, and returns any other error as it is.
func InFile(file string, err error) error {
	if mistake, ok := errors.AsType[*yamlfile.Error](err); ok {
		return &Error{At: Position{File: file, Line: mistake.Line}, Message: mistake.Message}
	}
	return err
}
