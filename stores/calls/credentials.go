package calls

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// credentialHeader matches the names under which callers, and proxies that authenticate them, say who is calling.
var credentialHeader = regexp.MustCompile(`auth|cookie|token|key|secret|passw|credential|session|jwt|oidc|cert|` +
	`user|email|identity|principal|subject|caller|consumer|customer|account|tenant|org-?id|organi[sz]ation|client-?id`)

// credentials sums up who a request says it is from. It is empty for an anonymous one.
func credentials(r *http.Request) []byte {
	var shown []byte
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		if lower := strings.ToLower(name); lower != "idempotency-key" && lower != "user-agent" && credentialHeader.MatchString(lower) {
			shown = fmt.Appendf(shown, "%s %q\n", lower, r.Header[name])
		}
	}
	if r.TLS != nil && len(r.TLS.PeerCertificates) > 0 {
		shown = append(shown, r.TLS.PeerCertificates[0].Raw...)
	}
	if shown == nil {
		return nil
	}
	return fmt.Appendf(nil, "%x ", sha256.Sum256(shown))
}
