package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"syscall"
	"time"
)

const postTimeout = 10 * time.Second

// poster follows no redirect, since most would turn the post into a GET and lose the message.
var poster = &http.Client{Timeout: postTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// CheckVariable returns an error unless the variable holds a URL.
func CheckVariable(name string) error {
	_, err := urlIn(name)
	return err
}

func urlIn(variable string) (string, error) {
	text := strings.TrimSpace(os.Getenv(variable))
	if text == "" {
		return "", fmt.Errorf("%s is not set: put the webhook's URL into it", variable)
	}
	if u, err := url.Parse(text); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return "", fmt.Errorf("%s holds no URL: give it one that starts with https://", variable)
	}
	return text, nil
}

// Post tries once to deliver a message. Its error has no part of the URL, nor of the answer, which might repeat it.
func Post(ctx context.Context, m Message) error {
	address, err := urlIn(m.URLEnv)
	if err != nil {
		return err
	}
	body, err := json.Marshal(m.Body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return unreached(m.URLEnv, err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := poster.Do(request)
	if err != nil {
		return unreached(m.URLEnv, err)
	}
	defer response.Body.Close()
	if code := response.StatusCode; code/100 != 2 {
		return fmt.Errorf("the webhook in %s answered %d %s: check the URL and the service", m.URLEnv, code, http.StatusText(code))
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
