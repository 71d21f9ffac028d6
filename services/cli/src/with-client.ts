import { Client, type ClientOptions } from "@bestir/client";

export async function withClient<T>(
  work: (client: Client) => Promise<T>,
  options: ClientOptions = { env: process.env },
): Promise<T> {
  const client = new Client(options);
  try {
    return await work(client);
  } finally {
    await client.close();
  }
}
