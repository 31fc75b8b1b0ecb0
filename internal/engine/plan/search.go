package plan

import "context"

// checkSearch has the server parse each of a rule's search fields.
func (b *binder) checkSearch(ctx context.Context, rule *Rule) error {
	for _, field := range rule.Search {
		if _, err := b.typeOf(ctx, rule.Table(), "search field "+field.Name, field.Value); err != nil {
			return err
		}
	}
	return nil
}
