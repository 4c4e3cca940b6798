/**
 * The ordinary sessions belong to `agents`. The overload comes from `heavy`, and from `narrow`, which
 * may run one request at a time. `second` has to stay served meanwhile.
 */
const TENANTS = ["agents", "heavy", "narrow", "second", "operator"];

const keyOf = (tenant) => `dummy-key-of-${tenant}`;

export const KEYS = TENANTS.map((tenant) => ({
  key: keyOf(tenant),
  tenant,
  admin: tenant === "operator",
}));

export const authorizationOf = (tenant) => ({ authorization: `Bearer ${keyOf(tenant)}` });
