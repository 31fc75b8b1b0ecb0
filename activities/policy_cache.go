package activities

import (
	"bytes"
	"os"
	"sync"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/stores"
)

// policyCache reads the policy file each time, and parses it only when its text has changed.
type policyCache struct {
	file string

	mu     sync.Mutex
	text   []byte
	policy *policy.Policy
}

func (c *policyCache) read() (*policy.Policy, error) {
	text, err := os.ReadFile(c.file)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.policy == nil || !bytes.Equal(text, c.text) {
		c.text = text
		c.policy, err = stores.Parse(c.file, text)
	}
	return c.policy, err
}
