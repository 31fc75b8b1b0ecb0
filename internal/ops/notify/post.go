package notify

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/policy"
)

const postTimeout = 10 * time.Second

// poster follows no redirect, since most would turn the post into a GET and lose the message.
var poster = &http.Client{Timeout: postTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// teamsError is how a Teams connector reports a failure, in an answer with the status 200.
var teamsError = regexp.MustCompile(`returned HTTP error ([45]\d\d)`)

// Refusal is a webhook's answer that it has not taken a message.
type Refusal struct {
	URLEnv string
	Status int
	// RetryAfter is how long the webhook asked to be left alone, if it did.
	RetryAfter time.Duration
}

// Permanent reports whether the same message would be refused again.
func (r *Refusal) Permanent() bool {
	passing := []int{http.StatusRequestTimeout, http.StatusConflict, http.StatusTooEarly, http.StatusTooManyRequests}
	return r.RetryAfter == 0 && r.Status < http.StatusInternalServerError && !slices.Contains(passing, r.Status)
}

func (r *Refusal) Error() string {
	remedy := "check the URL and the service"
	if r.Permanent() {
		remedy = "check the URL, and the format under notify"
	}
	return fmt.Sprintf("the webhook in %s answered %d %s: %s", r.URLEnv, r.Status, http.StatusText(r.Status), remedy)
}

// CheckVariable returns an error unless the variable holds a URL.
func CheckVariable(name string) error {
	_, err := urlIn(name)
	return err
}

func urlIn(variable string) (*url.URL, error) {
	text := strings.TrimSpace(os.Getenv(variable))
	if text == "" {
		return nil, fmt.Errorf("%s is not set: put the webhook's URL into it", variable)
	}
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, fmt.Errorf("%s holds no URL: give it one that starts with https://", variable)
	}
	return u, nil
}

// Post tries once to deliver a message. Its error has no part of the URL, nor of the answer, which might repeat it.
func Post(ctx context.Context, m Message) error {
	address, err := urlIn(m.URLEnv)
	if err != nil {
		return err
	}
	format := cmp.Or(m.Format, formatOf(address))
	body, err := json.Marshal(m.Body.in(format))
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(body))
	if err != nil {
		return unreached(m.URLEnv, err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := poster.Do(request)
	if err != nil {
		return unreached(m.URLEnv, err)
	}
	defer response.Body.Close()
	status := response.StatusCode
	if status == http.StatusOK && format == policy.FormatTeams {
		answer, _ := io.ReadAll(io.LimitReader(response.Body, 1024)) // the status stands if the rest is lost
		if match := teamsError.FindSubmatch(answer); match != nil {
			status, _ = strconv.Atoi(string(match[1]))
		}
	}
	if status/100 != 2 {
		return &Refusal{URLEnv: m.URLEnv, Status: status, RetryAfter: pace.RetryAfter(response.Header)}
	}
	return nil
}

func unreached(variable string, err error) error {
	why := "the connection failed"
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		why = "its host was not found"
	} else if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		why = "its certificate is not trusted"
	} else if errno, ok := errors.AsType[syscall.Errno](err); ok {
		why = errno.Error()
	} else if os.IsTimeout(err) {
		why = "it did not answer in time"
	}
	return fmt.Errorf("the webhook in %s was not reached (%s): check the URL and the network", variable, why)
}
