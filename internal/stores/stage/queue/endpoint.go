package queue

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/stores/stage"
)

const (
	maxAnswerBytes = 16 << 20
	maxReasonRunes = 300
	// A shorter piece of a credential would blot out ordinary words.
	shortestSecret = 4
)

// endpoint posts batches of items as JSON.
type endpoint struct {
	pool, url string
	// round goes into each batch's Idempotency-Key, beside its body.
	round   string
	headers http.Header
	client  *http.Client
	// secrets are blotted out of what the endpoint says, the longest first.
	secrets []string
}

type request struct {
	Pool  string `json:"pool"`
	Items []Item `json:"items"`
}

type answer struct {
	Failed []struct {
		IdempotencyKey string `json:"idempotency_key"`
		Error          string `json:"error"`
	} `json:"failed"`
}

func openEndpoint(settings stage.Target, pool, round string) (e *endpoint, err error) {
	e = &endpoint{pool: pool, round: round, url: settings.Endpoint.URL, headers: http.Header{"Content-Type": {"application/json"}, "User-Agent": {"ebb"}}}
	e.client = &http.Client{
		Timeout: settings.Timeout,
		// A redirect would take the credentials elsewhere, or turn the POST into a GET that succeeds.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	if variable := settings.Endpoint.URLEnv; variable != "" {
		if e.url, err = fromEnvironment(variable); err != nil {
			return nil, err
		}
		parsed := stage.ParseURL(e.url)
		if parsed == nil {
			return nil, fmt.Errorf("%s does not hold an http:// or https:// URL: correct it", variable)
		}
		password, _ := parsed.User.Password()
		basic := base64.StdEncoding.EncodeToString([]byte(parsed.User.Username() + ":" + password))
		e.secrets = append(e.secrets, password, basic, parsed.Path, parsed.RawQuery)
		for _, values := range parsed.Query() {
			e.secrets = append(e.secrets, values...)
		}
	}
	for header, variable := range settings.Endpoint.HeadersEnv {
		value, err := fromEnvironment(variable)
		if err != nil {
			return nil, err
		}
		e.headers.Set(header, strings.TrimSpace(value))
		e.secrets = append(e.secrets, strings.Fields(value)...)
	}
	e.secrets = slices.DeleteFunc(e.secrets, func(secret string) bool { return len(secret) < shortestSecret })
	slices.SortFunc(e.secrets, func(a, b string) int { return len(b) - len(a) })
	return e, nil
}

// close leaves the connections to the shared transport, for the next action.
func (e *endpoint) close() {}

func (e *endpoint) deliver(ctx context.Context, items []Item, refused Refusals) error {
	post, err := e.request(ctx, items)
	if err != nil {
		return err
	}
	response, err := e.client.Do(post)
	if err != nil {
		return e.unreachable(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if err != nil {
		return e.unreachable(err)
	}
	status := response.StatusCode
	if status/100 == 2 {
		return e.readAnswer(body, items, refused)
	}
	said := strings.TrimSuffix(fmt.Sprintf("HTTP %d %s: %s", status, http.StatusText(status), e.quote(string(body))), ": ")
	switch status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return badBatch(said)
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooEarly, http.StatusTooManyRequests:
	default:
		if status < http.StatusInternalServerError {
			return fmt.Errorf("%s: check the target's URL and credentials", said)
		}
	}
	return &Unavailable{Cause: errors.New(said), RetryAfter: pace.RetryAfter(response.Header)}
}

func (e *endpoint) request(ctx context.Context, items []Item) (*http.Request, error) {
	body, err := json.Marshal(request{Pool: e.pool, Items: items})
	if err != nil {
		return nil, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return nil, firstCause(err)
	}
	sum := sha256.Sum256(slices.Concat(body, []byte(e.round)))
	post.Header = e.headers.Clone()
	post.Header.Set("Idempotency-Key", hex.EncodeToString(sum[:16]))
	return post, nil
}

// readAnswer takes every item as accepted, but those that a JSON object lists as failed.
func (e *endpoint) readAnswer(body []byte, items []Item, refused Refusals) error {
	body, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	if err == nil && !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		return nil
	}
	const remedy = `have it answer {"failed": [{"idempotency_key": "…", "error": "…"}]}, or nothing`
	var said answer
	if err != nil || json.Unmarshal(body, &said) != nil {
		return errors.New("the endpoint's answer cannot be read: " + remedy)
	}
	for _, failed := range said.Failed {
		at := slices.IndexFunc(items, func(item Item) bool { return item.IdempotencyKey == failed.IdempotencyKey })
		if at < 0 {
			return errors.New("the endpoint refused an item that is not in the batch: " + remedy)
		}
		refused[items[at].Version] = cmp.Or(e.quote(failed.Error), "refused with no reason")
	}
	return nil
}

// unreachable leaves out the URL, which net/http puts into its errors.
func (e *endpoint) unreachable(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
		if wrapped.Timeout() {
			err = fmt.Errorf("no answer within %s", e.client.Timeout)
		}
	}
	return &Unavailable{Cause: errors.New(e.quote(err.Error()))}
}

// quote makes what an endpoint said fit to store and to show.
func (e *endpoint) quote(said string) string {
	for _, secret := range e.secrets {
		said = strings.ReplaceAll(said, secret, "***")
	}
	said = fmt.Sprintf("%.*s", maxReasonRunes, strings.TrimSpace(said))
	return strings.Join(strings.Fields(strings.ReplaceAll(strings.ToValidUTF8(said, "?"), "\x00", " ")), " ")
}
