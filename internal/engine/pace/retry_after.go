package pace

import (
	"net/http"
	"strconv"
	"time"
)

const longestRetryAfter = 24 * time.Hour

// RetryAfter reads how long an HTTP answer asks to be left alone, up to a day. It is 0 if the answer does not say.
func RetryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, longestRetryAfter.Seconds()) * float64(time.Second))
	}
	if date, err := http.ParseTime(text); err == nil {
		return min(max(time.Until(date), 0), longestRetryAfter)
	}
	return 0
}
