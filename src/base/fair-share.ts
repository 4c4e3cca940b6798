const HELD_PER_FREE = 4;

/**
 * How much more a tenant may take of something that all tenants share. It may hold at most four times
 * what is still free. So one tenant can fill four fifths, the tenant that holds most is the first to be
 * refused, and one that holds little finds room. This is the dynamic threshold of Choudhury and Hahne.
 */
export function fairShare(held: number, free: number): number {
  return (HELD_PER_FREE * free - held) / (HELD_PER_FREE + 1);
}
